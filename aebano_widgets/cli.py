"""The `aebano` command."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import aebano_widgets as aw

from .errors import AebanoError, SettingError
from .files import atomic

_OUTPUTS = (".html", ".png", ".npz")
_READING = ("channel", "start", "end", "tail")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="aebano", description=aw.__doc__)
    parser.add_argument("--version", action="version", version=aw.__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    explain = commands.add_parser(
        "explain", help="explain a recording", argument_default=argparse.SUPPRESS
    )
    add = explain.add_argument
    add("file", type=Path, help="an audio or video file")
    add("--out", type=Path, help="a .html page, .png figure or .npz explanation (FILE.html)")
    add("--classifier", help="esc10 (default), yamnet, a yamnet.h5, or a saved classifier's folder")
    add("--method", help="such as spectrogram (default), time_bands or consensus")
    add("--coi", help="the class of interest: a label or an index (the top class)")
    add("--max-features", type=int, help="2 to 32 (10)")
    add("--k", type=int, help="one number of features for every patch")
    add("--perturbation", help="mute, flatten or noise")
    add("--repeats", type=int, help="draws of noise to average (1)")
    add("--seed", type=int, help="for clusters and noise (0)")
    add("--layer", help="the layer for cam and grad_cam")
    add("--channel", type=int, help="one channel, from 0 (their average)")
    add("--start", type=float, help="in seconds")
    add("--end", type=float, help="in seconds")
    add("--tail", help="cover (default) or drop what follows the last whole patch")
    return parser


def _classifier(name: str) -> "aw.Classifier":
    if name == "esc10":
        return aw.classifiers.esc10()
    if name == "yamnet" or Path(name.lower()).match("*yamnet*.h5"):
        return aw.classifiers.yamnet(None if name == "yamnet" else name)
    return aw.Classifier.load(name)


def _printable(text: str) -> str:
    """Users' names must not reach the terminal as control codes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _explain(arguments: argparse.Namespace) -> None:
    options = vars(arguments)
    del options["command"]
    file: Path = options.pop("file")
    out: Path = options.pop("out", Path(f"{file.stem}.html"))
    # Found out before the model loads, and not after minutes of work.
    if out.suffix.lower() not in _OUTPUTS:
        raise SettingError(f"--out must end in one of {', '.join(_OUTPUTS)}, not {out.name!r}.")
    if not out.parent.is_dir():
        raise SettingError(f"The folder {str(out.parent)!r} for --out does not exist.")
    if not file.exists():
        raise SettingError(f"Cannot open {str(file)!r}: No such file.")
    classifier = _classifier(options.pop("classifier", "esc10"))
    for name, names in (("coi", classifier.labels), ("method", [])):
        if options.get(name, "").isdecimal() and options[name] not in names:
            options[name] = int(options[name])
    reading = {name: options.pop(name) for name in _READING if name in options}
    engine = aw.Engine(file, classifier, **reading)
    if out.suffix.lower() == ".html":
        from .view.export import check_length

        check_length(len(engine.clip.frames(engine.span)), classifier.frontend)
    explanation = engine.explain(**options)
    if out.suffix.lower() == ".html":
        explanation.to_html(out)
    elif out.suffix.lower() == ".npz":
        explanation.save(out)
    else:
        with atomic(out) as scratch:
            explanation.plot().savefig(scratch, dpi=150)
    p = explanation.clip_probabilities[explanation.coi]
    for line in (f"{explanation.label}: p = {p:.2f}", *explanation.notes, f"Wrote {out}"):
        print(_printable(line))


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    try:
        _explain(_parser().parse_args(argv))
    except AebanoError as error:
        print(f"aebano: {_printable(str(error))}", file=sys.stderr)
        return 1
    return 0
