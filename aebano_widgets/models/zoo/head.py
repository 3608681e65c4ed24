from typing import Any

from . import networks, vggish, yamnet

network, joined = networks.head, networks.joined


def backbone(name: str, weights: Any) -> Any:
    return (vggish.network if name == "vggish" else yamnet.backbone)(weights)
