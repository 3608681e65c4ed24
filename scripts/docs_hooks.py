"""Puts the options into the API reference from their one declaration."""

from aebano_widgets.engine.options import OPTIONS


def on_page_markdown(markdown, **_):
    rows = [f"| `{name}` | `{o.default!r}` | {o.help} |" for name, o in OPTIONS.items()]
    table = "\n".join(["| Option | Default | Meaning |", "|---|---|---|", *rows])
    return markdown.replace("<!-- options -->", table)
