"""The poster's table, two networks by four inputs, cross-validated on a data set.

python benchmarks/poster.py ESC10_FOLDER OUT [--width 0.125] [--epochs 5] [--networks cnn_gap]

Stop it at any time: with the same OUT, it goes on where it was.
"""

import argparse
from pathlib import Path

import aebano_widgets as aw
from aebano_widgets.study.training import Report

INPUTS = {"Log-mel": None, "DoG": "dog", "Sobel": "sobel", "Median": "median"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data")
parser.add_argument("out", type=Path)
parser.add_argument("--width", type=float, default=0.125)
parser.add_argument("--epochs", type=int, default=5)
parser.add_argument("--networks", nargs="+", default=["cnn_fc", "cnn_gap"])
given = parser.parse_args()


def folds(network, enhance):
    """Clip accuracy on each fold."""
    out = given.out / f"{network}-{enhance or 'plain'}-{given.width}-{given.epochs}"
    if not (out / "report.json").exists():
        size = {"width": given.width, "epochs": given.epochs, "batch_size": 16}
        aw.train(given.data, network, enhance=enhance, cross_validate="only", out=out, **size)
    return Report.load(out / "report.json").folds["clip_accuracy"]


table = {network: [folds(network, kind) for kind in INPUTS.values()] for network in given.networks}
print("| Mean ± standard deviation over folds |", " | ".join(INPUTS), "|")
print("|---" * (len(INPUTS) + 1) + "|")
for network, row in table.items():
    print(f"| {network} |", " | ".join(f"{x.mean():.3f} ± {x.std():.3f}" for x in row), "|")
for network, row in table.items():
    gains = [f"{(x - row[0]).mean():+.3f} ± {(x - row[0]).std():.3f}" for x in row[1:]]
    print(f"| {network}, gain on the same fold | |", " | ".join(gains), "|")
