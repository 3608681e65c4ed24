"""The ways of cutting a patch into features. To add one, write a class and list it here."""

from numbers import Integral

from ...errors import one_of
from .bands import FrequencyBands, TimeBands
from .class_maps import Cam, GradCam
from .clusters import SinglePatch, Spectrogram
from .consensus import Consensus
from .method import Method

_THESIS: list[Method] = [SinglePatch(), FrequencyBands(), TimeBands(), Spectrogram()]
_MAPS: list[Method] = [Consensus(), Cam(), GradCam()]
METHODS: dict[str, Method] = {method.name: method for method in (*_THESIS, *_MAPS)}
DEFAULT_METHOD = Spectrogram.name


def find_method(method: str | int) -> Method:
    """The method with that name, or with that id (0 to 3) in the thesis."""
    if isinstance(method, Integral) and 0 <= int(method) < len(_THESIS):
        return _THESIS[int(method)]
    return METHODS[one_of("method", method, METHODS)]
