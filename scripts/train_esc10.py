"""Train the bundled classifier: python scripts/train_esc10.py ESC_FOLDER [CHECKPOINT_FOLDER]

ESC_FOLDER is laid out as ESC-50. Fold 5 is never read, so it stays a fair test.
"""

import sys

import aebano_widgets as aw
from aebano_widgets.models.zoo.compact import bundle

if len(sys.argv) < 2:
    sys.exit(__doc__)
data = aw.datasets.load(sys.argv[1]).select(labels=aw.datasets.ESC10, folds=[1, 2, 3, 4])
out = sys.argv[2] if len(sys.argv) > 2 else None
run = aw.train(data, "compact", cross_validate=True, seed=0, out=out)
print(run.report, run.report.confusion.to_string(), sep="\n\n")
bundle(run.classifier)
