"""The `aebano` command."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import aebano_widgets as aw

from .engine.options import OPTIONS, READING, Request, split
from .errors import AebanoError, SettingError, one_of, whole

_CLASSES = ("coi", "rather_than", "flip")
_FRONTENDS = ("vggish", "yamnet", "scene")
_MODEL: dict[str, tuple[Callable[[str], Any], str]] = {
    "classifier": (
        str,
        "esc10 (default), yamnet, hf:OWNER/NAME, the folder of a saved or Hugging Face classifier, "
        "or a .keras, .h5, .onnx or .tflite file. YAMNet's and BirdNET's need nothing more.",
    ),
    "sr": (int, "the sample rate, for a model of waveforms"),
    "frontend": (
        str,
        f"for a model of spectrograms: {', '.join(_FRONTENDS)}, or LibrosaMel's parameters as JSON",
    ),
    "window_s": (float, "seconds that a waveform model takes, if its input shape does not say"),
    "hop_s": (float, "seconds from one window to the next"),
    "pool": (str, "mean or max"),
    "labels": (str, "a .txt file with one to a line, or the names with commas between them"),
    "activation": (str, "softmax or sigmoid, for a model that returns logits"),
    "output": (lambda key: int(key) if key.isdecimal() else key, "which of several outputs"),
    "prepare": (
        lambda names: names.split(","),
        "steps with commas between them, like mfcc,transpose",
    ),
    "inputs": (json.loads, "constants for the model's other inputs, as JSON"),
    "chunk": (int, "new samples in each step of a model with a state"),
    "context": (int, "earlier samples in front of those"),
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="aebano", description=aw.__doc__)
    parser.add_argument("--version", action="version", version=aw.__version__)
    commands = parser.add_subparsers(required=True)

    def command(run: Callable[..., Iterator[str]], source: str, options: Iterable[str]) -> Any:
        name, about = run.__name__.strip("_"), run.__doc__
        own = commands.add_parser(
            name, help=about, description=about, argument_default=argparse.SUPPRESS
        )
        own.set_defaults(run=run)
        own.add_argument("source", type=Path, help=source)
        model = own.add_argument_group("the model", "All but the first are for a model's own file.")
        for name, (parse, about) in _MODEL.items():
            model.add_argument(f"--{name.replace('_', '-')}", type=parse, help=about)
        for name in options:
            if (option := OPTIONS[name]).parse:
                default = "" if option.default is None else f" ({option.default})"
                own.add_argument(
                    f"--{name.replace('_', '-')}", type=option.parse, help=option.help + default
                )
        return own.add_argument

    add = command(_explain, "an audio or video file", OPTIONS)
    add("--out", type=Path, help="a .html page, .png figure or .npz explanation (FILE.html)")
    add("--flip", nargs="?", const="", metavar="CLASS", help="say what would change the answer")

    add = command(
        _robustness, "a recording, or a data set", ["coi", "channel", "start", "end", "seed"]
    )
    add("--out", type=Path, help="a .csv table or a .png figure")
    add("--changes", nargs="+", help="of gain, noise, low_pass, high_pass, reverb, shift, padding")
    add("--noise", type=Path, help="a recording to add in place of white noise")

    of_one_clip = ("start", "end", "relevance", "method")
    add = command(
        _survey, "a data set's folder or table", [n for n in OPTIONS if n not in of_one_clip]
    )
    add("--out", type=Path, required=True, help="the folder for the results, to begin or go on in")
    add("--methods", nargs="+", help="one or several (sounds)")
    add("--workers", type=int, help="processes to share the clips among (1)")
    return parser


def _classifier(options: Request) -> "aw.Classifier":
    """Takes its own options out of `options`, and turns class numbers there into indices."""
    flags = {flag: options.pop(flag) for flag in _MODEL if flag in options}
    name = flags.pop("classifier", "esc10")
    path = Path(name).expanduser()
    if "frontend" in flags:
        flags["frontend"] = _frontend(flags["frontend"])
    if "labels" in flags:
        flags["labels"] = _labels(flags["labels"])
    bare = "sr" in flags or "frontend" in flags
    if name.startswith("hf:") or (path / "config.json").is_file():
        classifier = aw.Classifier.from_pretrained(name.removeprefix("hf:"), **flags)
    elif not bare and Path(name.lower()).match("*birdnet*.tflite"):
        classifier = aw.classifiers.birdnet(path, **flags)
    elif bare and name not in ("esc10", "yamnet") and not path.is_dir():
        classifier = aw.Classifier.from_file(path, **flags)
    elif path.is_file() and not Path(name.lower()).match("*yamnet*.h5"):
        raise SettingError(
            f"{path.name!r} does not say what it hears. Add --sr for a model of waveforms, or "
            "--frontend for one of spectrograms."
        )
    elif flags:
        raise SettingError(
            f"--{min(flags).replace('_', '-')} is for a model's own file, not {name!r}."
        )
    elif name == "esc10":
        classifier = aw.classifiers.esc10()
    elif name == "yamnet" or path.is_file():
        classifier = aw.classifiers.yamnet(None if name == "yamnet" else path)
    else:
        classifier = aw.Classifier.load(path)
    for key in (*_CLASSES, "method"):
        if options.get(key, "").isdecimal() and (
            key == "method" or options[key] not in classifier.labels
        ):
            options[key] = int(options[key])
    return classifier


def _frontend(text: str) -> Any:
    if not text.lstrip().startswith("{"):
        return getattr(aw.frontends, one_of("front end", text.lower(), _FRONTENDS).upper())
    try:
        return aw.frontends.LibrosaMel(**json.loads(text))
    except (json.JSONDecodeError, TypeError) as error:
        example = '{"sr": 22050, "frames": 173, "ref": "max"}'
        raise SettingError(f"--frontend must be like '{example}': {error}.") from error


def _labels(text: str) -> list[str]:
    if not text.lower().endswith(".txt"):
        return [label.strip() for label in text.split(",")]
    try:
        return [line.strip() for line in Path(text).read_text("utf-8-sig").strip().splitlines()]
    except (OSError, UnicodeError) as error:
        raise SettingError(f"Cannot read the labels in {text!r} as UTF-8 text: {error}.") from error


def _check(source: Path, out: Path | None, *suffixes: str) -> None:
    """Find out before the model loads, and not after minutes of work."""
    from .files import check_target

    if out and out.suffix.lower() not in suffixes:
        raise SettingError(f"--out must end in one of {', '.join(suffixes)}, not {out.name!r}.")
    if out:
        check_target(out)
    if not source.exists():
        raise SettingError(f"Cannot open {str(source)!r}: No such file.")


def _write(out: Path, save: Callable[[Path], object]) -> str:
    from .files import atomic

    with atomic(out) as scratch:
        save(scratch)
    return f"Wrote {out}"


def _explain(source: Path, out: Path | None = None, **options: Any) -> Iterator[str]:
    """Explain what a classifier heard in a recording."""
    from .engine.sentences import times
    from .view.export import check_length

    out = out or Path(f"{source.stem}.html")
    _check(source, out, ".html", ".png", ".npz")
    classifier, kind = _classifier(options), out.suffix.lower()
    flip = options.pop("flip", None)
    reading, settings = split(options, READING, OPTIONS.keys() - READING.keys())
    engine = aw.Engine(source, classifier, **reading)
    if kind == ".html":
        check_length(len(engine.clip.frames(engine.span)), classifier.frontend)
    e = engine.explain(**settings)
    yield f"{e.label}: p = {e.clip_probabilities[e.coi]:.2f}"
    yield from (e.headline, *(note for note in e.notes if note != e.headline))
    if flip is not None:
        found = engine.flip(e, None if flip == "" else flip)
        yield found.sentence if found else "No set of sounds was found whose removal does that."
    writers = {".html": e.to_html, ".npz": e.save, ".png": lambda to: e.plot().savefig(to, dpi=150)}
    yield f"{_write(out, writers[kind])}, which holds {times(*e.frame_edges_s[[0, -1]])}"


def _robustness(source: Path, out: Path | None = None, **options: Any) -> Iterator[str]:
    """See whether the answer survives gain, noise, filters, rooms, shifts and padding."""
    _check(source, out, ".csv", ".png")
    result = aw.robustness(source, _classifier(options), **options)
    yield from str(result).splitlines()
    if out and out.suffix.lower() == ".csv":
        yield _write(out, lambda to: _as_text(result.to_frame()).to_csv(to, index=False))
    elif out:
        yield _write(out, lambda to: result.plot().savefig(to, dpi=150))


def _survey(source: Path, workers: int = 1, **options: Any) -> Iterator[str]:
    """Explain every clip of a data set, and name the model's shortcuts."""
    from loky import ProcessPoolExecutor

    _check(source, None)
    classifier, many = _classifier(options), whole("--workers", workers, 1) > 1
    with (
        ProcessPoolExecutor(workers, env={"OMP_NUM_THREADS": "1"})
        if many
        else nullcontext() as pool
    ):
        yield from aw.survey(source, classifier, executor=pool, **options).report().splitlines()


def _as_text(table: Any) -> Any:
    """A label or a file's name must not become a formula in a spreadsheet."""
    return table.map(lambda v: f"'{v}" if isinstance(v, str) and v[:1] in tuple("=+-@\t\r") else v)


def _printable(text: str) -> str:
    """Users' names must not reach the terminal as control codes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    options = vars(_parser().parse_args(argv))
    try:
        for line in options.pop("run")(**options):
            print(_printable(line))
    except AebanoError as error:
        print(f"aebano: {_printable(str(error))}", file=sys.stderr)
        return 1
    return 0
