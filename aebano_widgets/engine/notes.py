"""The caveats of an explanation, in words."""

from collections.abc import Iterator, Sequence

from ..audio.clip import Patch
from .perturbations import Mute
from .results import PatchResult

_RESTS_ON_SILENCE = 0.25


def describe(
    done: Sequence[tuple[Patch, PatchResult]], label: str, perturbation: str
) -> Iterator[str]:
    """A sentence for each flag that some patch has."""
    results = [result for _, result in done]
    if any(result.padded for result in results):
        yield "The clip is shorter than the model's window, and was padded with silence."
    sentences = {
        "silent": "{} digital silence, which this perturbation cannot change.",
        "quiet": "{} so quiet that muting barely changes anything.",
        "saturated": "{} saturated: the model is too sure for nPIR to move, so read the log-odds.",
        "rounded": "{} scored exactly 1 whatever is perturbed. To see what matters there, have "
        "the model return logits, and pass activation=.",
        "improbable": "{} so unlikely to be {label} that the scores there mean little.",
    }
    for flag, sentence in sentences.items():
        flagged = [r.index for r in results if getattr(r, flag) and r.silent == (flag == "silent")]
        if flagged and (flag != "quiet" or perturbation == Mute.name):
            yield sentence.format(_subject(flagged), label=label)
    if finding := rests_on_silence(done, label):
        yield finding


def rests_on_silence(done: Sequence[tuple[Patch, PatchResult]], label: str) -> str | None:
    """The finding, if patches of digital silence give the class much of its score."""
    total = sum(patch.weight * result.p_original for patch, result in done)
    silence = [(patch.weight, result.p_original) for patch, result in done if patch.constant]
    share = sum(weight * p for weight, p in silence) / (total or 1)
    if share >= _RESTS_ON_SILENCE and silence[0][1] >= 0.1:
        return (
            f"Digital silence by itself scores {silence[0][1]:.2f} for {label}, which is "
            f"{share:.0%} of its score here: the model relies on silence."
        )
    return None


def _subject(patches: list[int]) -> str:
    if len(patches) == 1:
        return f"Patch {patches[0]} is"
    if len(patches) > 5:
        return f"{len(patches)} patches are"
    return f"Patches {', '.join(map(str, patches[:-1]))} and {patches[-1]} are"
