"""What an explanation was asked for."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..errors import whole

MAX_FEATURES = 32


@dataclass(frozen=True)
class Settings:
    """A request with its defaults resolved. See `Engine.explain`."""

    method: str
    coi: int
    perturbation: str
    max_features: int = 10
    k: int | Mapping[int, int] | None = None
    repeats: int = 1
    seed: int = 0
    layer: str | None = None

    def __post_init__(self) -> None:
        checked: dict[str, object] = {
            "max_features": whole("max_features", self.max_features, 2, MAX_FEATURES),
            "repeats": whole("repeats", self.repeats, 1, 1000),
            "seed": whole("seed", self.seed, 0, 2**32 - 1),
        }
        if isinstance(self.k, Mapping):
            pins = self.k.items()
            checked["k"] = {whole("A patch in k", patch, 0): _k(k) for patch, k in pins} or None
        elif self.k is not None:
            checked["k"] = _k(self.k)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def pinned(self, patch: int) -> int | None:
        """The k that the user chose for a patch."""
        return self.k.get(patch) if isinstance(self.k, Mapping) else self.k

    def ks(self, patch: int) -> list[int]:
        """Every k to try. A pin on a single patch leaves the others there to compare with."""
        if isinstance(self.k, int):
            return [self.k]
        return sorted({*range(2, self.max_features + 1), self.pinned(patch) or 2})


def _k(k: object) -> int:
    return whole("k", k, 1, MAX_FEATURES)
