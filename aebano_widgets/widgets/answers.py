"""What the browser asks about an explanation: a selection's effect, and its faithfulness."""

from collections.abc import Callable

from ..engine.engine import Engine
from ..engine.explanation import Explanation
from ..errors import AebanoError
from ..models.classifier import Classifier
from ..study.faithfulness import faithfulness, top_cells
from ..view import payloads, protocol
from ..view.protocol import Chosen


def reached(e: Explanation, chosen: Chosen) -> bool:
    """Whether an explanation under way has got past all that is chosen."""
    if chosen.top or not e.results:
        return False
    last, _ = e.done[-1]
    if chosen.box:
        return bool(chosen.box[1] <= e.frame_edges_s[e.columns(last).stop])
    return all(patch <= last.index for patch, _ in chosen.selected)


def effect(e: Explanation, request: int, chosen: Chosen, engine: Engine | None) -> protocol.Effect:
    try:
        if chosen.top:
            cells = top_cells(e, chosen.top)
        else:
            cells = e.box(*chosen.box) if chosen.box else e.mask(chosen.selected)
        return payloads.effect(e, request, chosen, cells, engine.effect if engine else None)
    except AebanoError as error:
        return payloads.no_effect(request, chosen, str(error))


def check(
    e: Explanation, request: int, classifier: Classifier | None, checkpoint: Callable[[], object]
) -> protocol.Faithfulness:
    try:
        found = faithfulness(e, classifier, checkpoint=checkpoint, progress=False)
    except AebanoError as error:
        return protocol.Faithfulness(request=request, message=str(error), curves=[])
    curves = [
        protocol.Curve(
            name=name.capitalize(),
            deletion=curve.deletion.tolist(),
            insertion=curve.insertion.tolist(),
            area=curve.area,
        )
        for name, curve in found.titled("this map").items()
    ]
    return protocol.Faithfulness(request=request, message=found.verdict, curves=curves)
