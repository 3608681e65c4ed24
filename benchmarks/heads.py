"""The thesis's head on frozen YAMNet: python benchmarks/heads.py ESC10_FOLDER YAMNET_H5 [FOLD...]

Each fold is a whole run of its own, so its time includes decoding and embedding every clip.
"""

import sys
import time

import numpy as np

import aebano_widgets as aw

data = aw.datasets.load(sys.argv[1])
accuracies = []
for fold in sys.argv[3:] or data.folds:
    start = time.perf_counter()
    report = aw.train(data, "yamnet_head", weights=sys.argv[2], test=fold, progress=False).report
    accuracies.append(report.clip_accuracy)
    print(
        f"fold {fold}: clip accuracy {report.clip_accuracy:.4f}, patch accuracy "
        f"{report.patch_accuracy:.3f}, {time.perf_counter() - start:.0f} s",
        flush=True,
    )
print(f"mean {np.mean(accuracies):.3f}")
