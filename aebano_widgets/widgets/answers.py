"""What the browser asks about an explanation, answered by the model and put as plain data."""

from ..audio.changes import CHANGES
from ..engine.engine import Engine
from ..engine.explanation import Explanation
from ..engine.features import Selection
from ..engine.methods import find_method
from ..engine.prober import Checkpoint
from ..errors import AebanoError, ModelChangedError
from ..study.faithfulness import faithfulness, top_cells
from ..study.robustness import Robustness
from ..view import payloads, protocol
from ..view.protocol import Chosen


def reached(e: Explanation, chosen: Chosen) -> bool:
    """Whether an explanation under way has got past all that is chosen."""
    if chosen.top or e.findings or not e.results:
        return False
    last, _ = e.done[-1]
    if chosen.box:
        return bool(chosen.box[1] <= e.frame_edges_s[e.columns(last).stop])
    return all(isinstance(one, tuple) and one[0] <= last.index for one in chosen.selected)


def effect(e: Explanation, number: int, chosen: Chosen, engine: Engine | None) -> protocol.Effect:
    selection: Selection = list(chosen.selected)
    try:
        if chosen.top:
            selection = top_cells(e, chosen.top)
        elif chosen.box:
            selection = e.box(*chosen.box)
        return payloads.effect(e, number, chosen, selection, engine.effect if engine else None)
    except AebanoError as error:
        return payloads.no_effect(number, chosen, _refusal(error))


def check_title(e: Explanation) -> str:
    start, end = e.frame_edges_s[[0, -1]]
    how = f"{find_method(e.method).title}, {e.perturbation}, {e.settings.max_features} features"
    return f"{how}: {e.subject}, {start:.1f}\u2013{end:.1f} s."


def check(e: Explanation, engine: Engine, checkpoint: Checkpoint) -> protocol.Check:
    try:
        found = faithfulness(e, engine.classifier, checkpoint=checkpoint, progress=False)
    except AebanoError as error:
        return protocol.Check(title=check_title(e), message=_refusal(error), curves=[])
    curves = [
        protocol.Curve(
            name=name.capitalize(),
            deletion=curve.deletion.tolist(),
            insertion=curve.insertion.tolist(),
            area=curve.area,
        )
        for name, curve in found.titled("this map").items()
    ]
    return protocol.Check(title=check_title(e), message=found.verdict, curves=curves)


def flip(e: Explanation, request: int, engine: Engine, checkpoint: Checkpoint) -> protocol.Flip:
    """Under a contrast, the class to win is whichever of the two does not yet."""
    to = e.rival
    if e.labels[engine.classifier.top_class(e.clip_probabilities)] == to:
        to = e.label
    try:
        found = engine.flip(e, to, checkpoint=checkpoint)
    except AebanoError as error:
        return protocol.Flip(request=request, selected=[], message=_refusal(error))
    if found:
        return protocol.Flip(request=request, selected=[*found.selection], message=found.sentence)
    outcome = f"makes “{to}” win" if to else "changes the answer"
    message = f"No set of sounds was found whose removal {outcome}."
    return protocol.Flip(request=request, selected=[], message=message)


def sweeps(found: Robustness, label: str) -> protocol.Robustness:
    curves = [
        protocol.Sweep(
            change=change,
            title=CHANGES[change].title,
            sentence=found.sentences[change].removeprefix(f"{CHANGES[change].title}: "),
            versions=[
                protocol.Version(
                    amount=float(row.amount),
                    text=CHANGES[change].text(row.amount),
                    p=float(row.probability),
                    top=row.top,
                    holds=not row.altered,
                )
                for row in rows.itertuples()
            ],
        )
        for change, rows in found.to_frame().groupby("change", sort=False)
    ]
    return protocol.Robustness(label=label, message=found.headline, sweeps=curves)


def _refusal(error: AebanoError) -> str:
    """A changed model is no answer: the session explains again."""
    if isinstance(error, ModelChangedError):
        raise error
    return str(error)
