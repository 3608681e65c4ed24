"""A bqplot figure that reports clicks as coordinates, so that the smallest bar is easy to hit."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import bqplot
import ipywidgets
import numpy as np
from matplotlib.image import imsave

from ..arrays import Floats

Span = tuple[float, float]
Ticks = Mapping[float, str]

INK = "#010203"
"""The style sheet turns this into the host's ink, as ipywidgets 7 refuses a var(...) colour."""
_CLEAR = np.zeros((1, 1, 4))


def _key(position: float) -> str:
    """The number as JavaScript prints it, which is how bqplot finds a tick's label."""
    return repr(float(position)).removesuffix(".0")


class Canvas:
    """`picture` is (rows, columns, 4) colours that fill the plot, first row on top."""

    def __init__(
        self,
        x: Span,
        y: Span,
        on_click: Callable[[float, float], None],
        *,
        height: int,
        left: int,
        top: int = 14,
        bottom: int = 44,
        picture: Floats = _CLEAR,
    ) -> None:
        self._scales = {
            name: bqplot.LinearScale(min=low, max=high, allow_padding=False)
            for name, (low, high) in (("x", x), ("y", y))
        }
        png = io.BytesIO()
        imsave(png, picture, format="png")
        # Only an image tells where it was clicked. The other marks let clicks through to it.
        self.surface = bqplot.Image(
            image=ipywidgets.Image(value=png.getvalue()), x=x, y=y, scales=self._scales
        )
        self.surface.on_element_click(
            lambda _, event: on_click(event["data"]["click_x"], event["data"]["click_y"])
        )
        self._outline = bqplot.Lines(scales=self._scales, colors=[INK], stroke_width=1.5)
        self._marks, self._axes = [self.surface], list[Any]()
        self._margin = {"top": top, "bottom": bottom, "left": left, "right": 20}
        self._height = height + top + bottom

    def axis(self, name: str, ticks: Ticks, label: str = "", **style: Any) -> None:
        placed = {round(position, 3): text for position, text in ticks.items()}
        axis = bqplot.Axis(
            scale=self._scales[name],
            side="left" if name == "y" else "bottom",
            tick_values=np.array([*placed], float),
            tick_labels={_key(position): text for position, text in placed.items()},
            label=label,
            label_offset=f"{self._margin['left' if name == 'y' else 'bottom'] - 14}px",
            **style,
        )
        # bqplot 0.12 does not take this from the side.
        axis.orientation = "vertical" if name == "y" else "horizontal"
        self._axes.append(axis)

    def shapes(self, x: Floats, y: Floats, colours: list[str], opacity: float = 1) -> None:
        """Filled polygons, (n, corners) each way."""
        style = {"fill": "inside", "fill_colors": colours, "close_path": True, "stroke_width": 0}
        style["fill_opacities"] = [opacity] * len(colours)
        self._marks.append(bqplot.Lines(x=x, y=y, scales=self._scales, **style))

    def boxes(self, x0: Any, x1: Any, y0: Any, y1: Any, colours: list[str]) -> None:
        x0, x1, y0, y1 = np.broadcast_arrays(x0, x1, y0, y1)
        self.shapes(np.stack([x0, x0, x1, x1], 1), np.stack([y0, y1, y1, y0], 1), colours)

    def points(self, x: Any, y: Any, **style: Any) -> None:
        self._marks.append(bqplot.Scatter(x=x, y=y, scales=self._scales, apply_clip=False, **style))

    def texts(
        self, x: Any, y: Any, texts: Sequence[str], align: str = "middle", **style: Any
    ) -> None:
        style = {"colors": [INK], "default_size": 11, "font_weight": "normal"} | style
        at = {"x": np.asarray(x, float), "y": np.asarray(y, float), "scales": self._scales}
        self._marks.append(bqplot.Label(text=list(texts), align=align, **at, **style))

    def outline(self, x: Span | None = None, y: Span = (0, 0)) -> None:
        """Frame what was picked, or nothing."""
        with self._outline.hold_sync():
            self._outline.x = np.array([x[0], x[0], x[1], x[1], x[0]] if x else [], float)
            self._outline.y = np.array([y[0], y[1], y[1], y[0], y[0]] if x else [], float)

    def figure(self, title: str = "", **layout: str) -> Any:
        return bqplot.Figure(
            marks=[*self._marks, self._outline],
            axes=self._axes,
            title=title,
            fig_margin=self._margin,
            padding_y=0,
            min_aspect_ratio=0,
            max_aspect_ratio=100,
            display_toolbar=False,
            layout=ipywidgets.Layout(
                height=f"{self._height}px", width="auto", flex="1 1 0", min_width="0", **layout
            ),
        )
