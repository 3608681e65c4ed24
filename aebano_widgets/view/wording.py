"""An explanation in plain words."""

from .protocol import SHARED, Box, PatchScores


def _probability(p: float) -> str:
    if p > 0.9999:
        return "over 0.9999"
    if p < 0.001:
        return "under 0.001"
    return f"{p:.{4 if p > 0.999 else 3 if p > 0.99 or p < 0.01 else 2}f}"


def _times(start: float, end: float) -> str:
    """Seconds or, from 100 on, a clock's time, as on the axis."""
    if end < 100:
        return f"{start:.2f}\u2013{end:.2f} s"

    def clock(time: float) -> str:
        minutes, seconds = divmod(round(time, 2), 60)
        hours, minutes = divmod(int(minutes), 60)
        return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{seconds:05.2f}"

    return f"{clock(start)}\u2013{clock(end)}"


def strongest(patches: list[PatchScores]) -> tuple[PatchScores, int] | None:
    """The patch and the feature, from 1, that supports the class most.

    nPIR follows ratios, so it is weighted by the patch's probability: a fall from almost nothing
    to less does not support much.
    """
    weighed = [
        (feature["tint"]["auto"] * patch["p_original"], patch, number)
        for patch in patches
        for number, feature in enumerate(patch["features"], 1)
        if feature["tint"]["auto"] >= SHARED["neutral_below"]
    ]
    return max(weighed, key=lambda entry: entry[0])[1:] if weighed else None


def support(
    label: str, patch: PatchScores, number: int, where: Box, *, exact: bool, all_bands: bool = False
) -> str:
    """The finding, given the strongest feature and its bounds or, if not `exact`, its bulk."""
    feature = patch["features"][number - 1]
    if "saturated" in patch["flags"]:
        change = f"the log-odds by {feature['log_odds_drop']:.1f}"
    else:
        before, after = _probability(patch["p_original"]), _probability(feature["p_perturbed"])
        change = f"the probability from {before} to {after}"
    start, end, low, high = where
    bands = "all frequencies" if all_bands else f"{low:.0f}\u2013{high:.0f} Hz"
    doubt = "improbable" in patch["flags"]
    return (
        f"“{label}” relies most on {'' if exact else 'a region around '}"
        f"{bands} at {_times(start, end)}: "
        f"perturbing it lowers {change}"
        + (", though the class is improbable to begin with." if doubt else ".")
    )


def no_support(label: str, patches: list[PatchScores]) -> str:
    """The finding when no feature stands out."""
    if all("silent" in patch["flags"] for patch in patches):
        return f"The sound is digital silence, so no part of it supports “{label}”."
    likeliest = max(patch["p_original"] for patch in patches)
    return (
        f"No single feature supports “{label}” much; its highest probability in a patch is "
        f"{_probability(likeliest)}. Try several features together, or another perturbation."
    )
