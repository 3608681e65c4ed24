"""A Matplotlib figure that needs no pyplot, shows itself in a notebook and keeps text as text."""

import io
from typing import Any

from matplotlib.figure import Figure
from matplotlib.text import Text


class Plot(Figure):
    def __init__(self, width: float, height: float) -> None:
        super().__init__(figsize=(width, height), layout="constrained")

    def draw(self, renderer: Any) -> None:
        # A label with two dollar signs is not a formula.
        for text in self.findobj(Text):
            if "\\mathdefault" not in text.get_text():
                text.set_parse_math(False)
        super().draw(renderer)

    def png(self, dpi: float = 110) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=dpi)
        return picture.getvalue()

    def _repr_png_(self) -> bytes:
        return self.png()
