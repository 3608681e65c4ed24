"""How faithful each map is, beside LIME, SHAP, Xplique and two controls.

Run from the repository's root, in the environment of benchmarks/peers-requirements.txt:

    .venv-peers/bin/python -m benchmarks.faithfulness ESC50 --yamnet yamnet.h5
    .venv-peers/bin/python -m benchmarks.faithfulness ESC50 --compact
"""

import argparse
from pathlib import Path

import aebano_widgets as aw

from . import tables
from .study import Study

TABLES = ("scores", "leads", "perturbations", "seeds", "costs")


def arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("data", type=Path, help="a folder laid out as ESC-50, with at least the ESC-10 clips")
    model = parser.add_mutually_exclusive_group(required=True).add_argument
    model("--yamnet", nargs="?", const="", metavar="H5", help="downloaded unless named")
    model("--compact", action="store_true", help="the bundled network, trained on the other folds")
    add("--folds", type=int, nargs="+", default=[3, 4])
    add("--windows", type=int, default=40, help="for the area")
    add("--mixtures", type=int, default=40, help="for the source score")
    add("--seeded", type=int, default=10, help="windows that are explained with two seeds")
    add("--timed", type=int, default=3, help="windows that are timed")
    add("--tables", nargs="+", choices=TABLES, default=TABLES)
    add("--cache", type=Path, default=Path("build/faithfulness"), help="for maps and the model")
    add("--resume", action="store_true", help="reuse our cached maps too, not only the peers'")
    return parser.parse_args()


def compact(options):
    """The bundled architecture, which has never heard the folds that it is judged on."""
    folder = options.cache / f"compact-without-{'-'.join(map(str, options.folds))}"
    if not folder.exists():
        data = aw.datasets.load(options.data).select(labels=aw.datasets.ESC10)
        options.cache.mkdir(parents=True, exist_ok=True)
        aw.train(data, "compact", test=options.folds).classifier.save(folder)
    return aw.Classifier.load(folder)


def main():
    options = arguments()
    is_yamnet = options.yamnet is not None
    classifier = aw.classifiers.yamnet(options.yamnet or None) if is_yamnet else compact(options)
    sizes = options.windows, options.mixtures
    study = Study(classifier, options.data, options.folds, *sizes, options.cache, options.resume)
    print(f"{len(study.windows)} windows and {len(study.mixtures)} mixtures, folds {options.folds}")
    counts = {"seeds": [options.seeded], "costs": [options.timed]}
    for name in options.tables:
        print(f"\n{getattr(tables, name)(study, *counts.get(name, ()))}", flush=True)


if __name__ == "__main__":
    main()
