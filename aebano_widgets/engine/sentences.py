"""An explanation's main finding and its caveats, in words."""

from collections.abc import Iterator, Sequence

import numpy as np

from .perturbations import Mute
from .results import NEUTRAL, Findings
from .table import Done, bounds, bulk

_RESTS_ON_SILENCE = 0.25
_UNLIKELY = 0.05
_COUNTS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NAMES = {
    "event": "one sound",
    "tone": "a steady tone",
    "background": "the background",
    "silence": "digital silence",
}


def probability(p: float) -> str:
    if p > 0.9999:
        return "over 0.9999"
    if p < 0.001:
        return "under 0.001"
    return f"{p:.{4 if p > 0.999 else 3 if p > 0.99 or p < 0.01 else 2}f}"


def times(start: float, end: float) -> str:
    """Seconds or, from 100 on, a clock's time, as on the axis."""
    if end < 100:
        return f"{start:.2f}\u2013{end:.2f} s"

    def clock(time: float) -> str:
        minutes, seconds = divmod(round(time, 2), 60)
        hours, minutes = divmod(int(minutes), 60)
        return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{seconds:05.2f}"

    return f"{clock(start)}\u2013{clock(end)}"


def pitches(low_hz: float, high_hz: float) -> str:
    if high_hz < 2000:
        return f"{low_hz:.0f}\u2013{high_hz:.0f} Hz"
    low, high = (f"{hz / 1000:.{1 if hz < 20_000 else 0}f}" for hz in (low_hz, high_hz))
    return f"{low}\u2013{high} kHz"


def of_sounds(subject: str, findings: Findings) -> str:
    """The headline under `sounds`, which quotes two model calls."""
    f, opening = findings, f"{subject} {probability(findings.p_original)}"

    def named(ids: Sequence[int]) -> str:
        sound = f.sounds[ids[0] - 1]
        kind, when = sound.kind, f"at {times(sound.start_s, sound.end_s)}"
        where = when if kind == "silence" else f"{pitches(sound.low_hz, sound.high_hz)} {when}"
        if len(ids) == 1:
            return f"{_NAMES[kind]}{'' if kind == 'silence' else ','} {where}"
        count = _COUNTS[len(ids)] if len(ids) < len(_COUNTS) else len(ids)
        if {f.sounds[one - 1].kind for one in ids} == {"background"}:
            return f"{count} parts of the background, mostly {where}"
        return f"{count} sounds, mostly {'' if kind == 'event' else _NAMES[kind] + ' '}{where}"

    if not f.supporting:
        if f.opposing:
            without = probability(f.sounds[f.opposing[0] - 1].p_without)
            return f"{opening} is held down by {named(f.opposing[:1])}: {without} without it."
        if f.p_original < _UNLIKELY:
            return f"{opening} is not heard here: no sound moves its score."
        return f"{opening} rests on no sound in particular: none moves its score."
    it = "it" if len(f.supporting) == 1 else "them"
    without, alone = probability(f.p_without), probability(f.p_alone)
    scores = f"{without} without {it}, {alone} from {it} alone"
    if f.p_original < min(_UNLIKELY, f.p_alone / 4):
        drowned = f"{named(f.supporting)}: {alone} from {it} alone"
        return f"{opening} is low, as the rest of the clip drowns out {drowned}."
    if without == probability(f.p_original):
        scores += f", and the log-odds fall by {f.log_odds_drop:.1f}"
    return f"{opening} rests on {named(f.supporting)}: {scores}."


def of_patches(subject: str, done: Done) -> str:
    """The headline under a method of patches: the feature that moves the probability most."""
    weighed = [
        (influence * patch.weight, nth, i)
        for nth, (patch, result) in enumerate(done)
        for i, influence in enumerate(result.influence)
        if influence >= NEUTRAL
    ]
    silence, share = _silence(subject, done)
    if silence and (not weighed or share >= 0.5):
        return silence
    if not weighed:
        if all(result.silent for _, result in done):
            return f"The sound is digital silence, so no part of it supports {subject}."
        likeliest = probability(max(result.p_original for _, result in done))
        return (
            f"No single feature supports {subject} much; its highest probability in a patch is "
            f"{likeliest}. Try several features together, or the method Sounds."
        )
    _, nth, i = max(weighed, key=lambda entry: entry[0])
    patch, result = done[nth]
    cells = result.feature_map == i + 1
    exact = cells.sum() == cells.any(axis=0).sum() * cells.any(axis=1).sum()
    box = bounds(patch.frontend, patch.frames.start, cells) if exact else bulk([patch], cells)
    bands = "all frequencies" if exact and cells.any(axis=0).all() else pitches(*box[2:])
    before, after = probability(result.p_original), probability(result.p_perturbed[i])
    change = f"the probability from {before} to {after}"
    if result.saturated:
        change = f"the log-odds by {result.log_odds_drop[i]:.1f}"
    return (
        f"{subject} relies most on {'' if exact else 'a region around '}{bands} at "
        f"{times(*box[:2])}: perturbing it lowers {change}."
    )


def caveats(subject: str, done: Done, perturbation: str) -> Iterator[str]:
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
        "improbable": "{} so unlikely to be {subject} that the scores there mean little.",
    }
    if results and results[0].beneath is not None:
        if all(result.rounded for result in results):
            yield sentences["rounded"].format("The clip is")
        return
    for flag, sentence in sentences.items():
        flagged = [r.index for r in results if getattr(r, flag) and r.silent == (flag == "silent")]
        if flagged and (flag != "quiet" or perturbation == Mute.name):
            yield sentence.format(_patches_are(flagged), subject=subject)
    if finding := _silence(subject, done)[0]:
        yield finding


def _silence(subject: str, done: Done) -> tuple[str | None, float]:
    """The finding, if patches of digital silence give the class much of its score; and how much."""
    scores = np.array([patch.weight * result.p_original for patch, result in done])
    silent = [patch.constant for patch, _ in done]
    share = float(scores[silent].sum() / (scores.sum() or 1)) if done else 0
    if share < _RESTS_ON_SILENCE or (p := done[silent.index(True)][1].p_original) < 0.1:
        return None, share
    return (
        f"Digital silence by itself scores {p:.2f} for {subject}, which is {share:.0%} of its "
        "score here: the model relies on silence."
    ), share


def _patches_are(patches: list[int]) -> str:
    if len(patches) == 1:
        return f"Patch {patches[0]} is"
    if len(patches) > 5:
        return f"{len(patches)} patches are"
    return f"Patches {', '.join(map(str, patches[:-1]))} and {patches[-1]} are"
