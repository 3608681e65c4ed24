"""The ways of cutting a clip into features. To add one, write a class and list it here."""

from collections.abc import Mapping
from numbers import Integral

from ...errors import one_of
from ..options import SETTINGS, Request
from .bands import FrequencyBands, TimeBands
from .class_maps import Cam, GradCam
from .clusters import SinglePatch, Spectrogram
from .consensus import Consensus
from .method import Method
from .own_map import OwnMap
from .sounds import Sounds

_THESIS: list[Method] = [SinglePatch(), FrequencyBands(), TimeBands(), Spectrogram()]
_MAPS: list[Method] = [Consensus(), Cam(), GradCam()]
METHODS: dict[str, Method] = {method.name: method for method in (Sounds(), *_THESIS, *_MAPS)}
"""Those that need nothing but the model."""

DEFAULT_METHOD: str = SETTINGS["method"].default


def find_method(method: str | int) -> Method:
    """The method with that name, or with that id (0 to 3) in the thesis."""
    if isinstance(method, Integral) and 0 <= int(method) < len(_THESIS):
        return _THESIS[int(method)]
    return OwnMap() if method == OwnMap.name else METHODS[one_of("method", method, METHODS)]


def default_method(request: Request) -> str:
    """For a request that names none. Choosing k is asking for the thesis's clusters."""
    return DEFAULT_METHOD if request.get("k") is None else Spectrogram.name


def applicable(request: Request) -> Request:
    """The request without the options that its method has no use for."""
    method = find_method(
        default_method(request) if request.get("method") is None else request["method"]
    )
    unused = {
        "layer": not method.takes_layer,
        "k": method.whole_range and isinstance(request.get("k"), Mapping),
    }
    return {name: value for name, value in request.items() if not unused.get(name)}
