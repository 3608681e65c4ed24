"""A Matplotlib figure that needs no pyplot, shows itself in a notebook and keeps text as text."""

import io
from typing import Any

from matplotlib.figure import Figure
from matplotlib.text import Text

from . import fonts


class Plot(Figure):
    def __init__(self, width: float, height: float) -> None:
        super().__init__(figsize=(width, height), layout="constrained")

    def draw(self, renderer: Any) -> None:
        for axes in self.axes:
            # A tick has no text until it is asked for.
            axes.get_xticklabels()
            axes.get_yticklabels()
        texts = self.findobj(Text)
        written = "".join(text.get_text() for text in texts)
        fallbacks = [] if written.isascii() else ["DejaVu Sans", *fonts.families(written)]
        for text in texts:
            # A label with two dollar signs is not a formula.
            if "\\mathdefault" not in text.get_text():
                text.set_parse_math(False)
            if not text.get_text().isascii():
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *fallbacks])))
        super().draw(renderer)

    def png(self, dpi: float = 110) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=dpi)
        return picture.getvalue()

    def _repr_png_(self) -> bytes:
        return self.png()
