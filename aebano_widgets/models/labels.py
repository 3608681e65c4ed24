"""Class names: checking them against a model, and finding a class by name or index."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

from ..errors import ModelError, one_of, whole


def as_labels(labels: Iterable[Any] | None) -> tuple[str, ...] | None:
    """Distinct strings, from a sequence or from a mapping between names and indices."""
    if labels is None:
        return None
    if isinstance(labels, str | set | frozenset):
        raise ModelError("labels must be a list of names in the order of the model's outputs.")
    if isinstance(labels, Mapping):
        by_index = all(str(key).isdigit() for key in labels)
        names = {int(k): v for k, v in (p if by_index else p[::-1] for p in labels.items())}
        if sorted(names) != list(range(len(labels))):
            raise ModelError("A mapping of labels must cover the indices from 0 without gaps.")
        labels = [names[index] for index in range(len(names))]
    texts = tuple(str(label) for label in labels)
    if repeated := [label for label, count in Counter(texts).items() if count > 1]:
        raise ModelError(f"labels must be distinct, but {repeated[0]!r} is repeated.")
    return texts


def fit_labels(labels: tuple[str, ...] | None, outputs: int) -> tuple[str, ...]:
    """A label for each class. One output is two classes: the negative, then the positive."""
    classes = max(outputs, 2)
    if labels is None:
        return tuple(map(str, range(classes)))
    if outputs == len(labels) == 1:
        return f"not {labels[0]}", labels[0]
    if len(labels) != classes:
        raise ModelError(
            f"There are {len(labels)} labels, but the model has {outputs} outputs. "
            "Give one label for each output, in the same order. Scores for each frame must be "
            "shaped (n, frames, classes)."
        )
    return labels


def class_index(labels: Sequence[str], coi: str | int) -> int:
    """The class with that label, or at that index."""
    if isinstance(coi, Integral):
        return whole("coi, as a class index,", coi, 0, len(labels) - 1)
    return labels.index(one_of("label", coi, labels))
