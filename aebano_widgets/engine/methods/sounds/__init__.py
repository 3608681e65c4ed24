"""The clip explained by its sounds."""

from collections.abc import Iterator
from dataclasses import replace

from ...explanation import Explanation
from ...perturbations import Remove
from ...prober import Prober
from ..method import Method
from .cutting import Cutter
from .evidence import tiling
from .picture import OPPOSES, Cut, painted, sketch
from .probing import Probing
from .scoring import estimated, scored
from .trial import Trial

_PASSES = 54  # for each window: what the thesis's methods take by default
_IDLE_PASSES = 7  # for a window of a long range in which the class is not heard
_SPARE_PASSES = 200
_ENGINES_OWN = 6  # passes to notice a changed model, and to fill a batch of one


class Sounds(Method):
    name = "sounds"
    title = "Sounds"
    summary = "The events, tones and background of the clip, and what each does to the score."
    whole_range = True

    def perturbation(self, prober: Prober) -> str:
        return Remove.name

    def explain(self, prober: Prober, e: Explanation, previews: bool) -> Iterator[Explanation]:
        """Probes show where the evidence lies. That guides a cut into sounds, and the model is
        then asked about each."""
        most = e.settings.k if isinstance(e.settings.k, int) else e.settings.max_features
        tiles = tiling(prober)
        probing, pieces = Probing(prober, e, tiles), tiles.pieces
        for nth, evidence in enumerate(probing.rounds(), 1):
            if not previews:
                yield replace(e, progress=nth / 5)
            elif nth == 1:
                cells = tiles.cells(evidence)
                cut = sketch(Cutter(pieces, cells), cells, most, e, probing.activity)
                yield estimated(prober, e, cut)

        needed = _IDLE_PASSES + (_PASSES - _IDLE_PASSES) * probing.activity**2
        budget = min(_PASSES * len(e.windows), _SPARE_PASSES + needed.sum())
        budget -= _ENGINES_OWN + len(e.windows) + probing.passes
        trial = Trial(prober, e, Cutter(pieces, tiles.cells(evidence)), probing, budget)
        verdicts = trial.rejoined(trial.without_bystanders(trial.judge(trial.cut(most)), most))
        verdicts, supporting = trial.united(
            verdicts, trial.supporting(verdicts, trial.shares(verdicts))
        )
        sounds, shares = [v.sound for v in verdicts], trial.shares(verdicts)
        evidence = probing.revised((pieces.mask(v.sound.pieces), v.heights) for v in trial.judged)
        influence = painted(pieces, tiles.cells(evidence), verdicts, shares, supporting, e)
        influence *= trial.size(max(v.changes.max() for v in verdicts))
        opposing = [n for n in range(len(sounds)) if shares[n] < OPPOSES and n not in supporting]
        yield scored(prober, e, Cut(pieces, sounds, shares, influence, supporting, opposing))
