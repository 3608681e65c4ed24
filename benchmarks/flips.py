"""How many flips hold when their audio is scored afresh: python -m benchmarks.flips [MODEL]

The audio goes through a 16-bit WAV file first, as it would if a user kept it.
"""

import io
import sys

import numpy as np
import soundfile

import aebano_widgets as aw

from . import subjects
from .faithfulness.cases import YAMNET_LABELS
from .scenes import scenes
from .subjects import SR

classifier = subjects.classifier(sys.argv[1] if sys.argv[1:] else "yamnet")
held, sizes, count = [], [], 0
for target, other, category in scenes("report"):
    count += 1
    engine = aw.Engine(target + other, classifier, sr=SR)
    label = category if category in classifier.labels else YAMNET_LABELS[category]
    e = engine.explain(coi=label, progress=False)
    if flip := engine.flip(e):
        file = io.BytesIO()
        soundfile.write(file, e.audio(flip.selection, "perturbed").clip(-1, 1), SR, format="WAV")
        held.append(classifier.predict(io.BytesIO(file.getvalue())).idxmax() == flip.label)
        sizes.append(len(flip.selection))
print(f"{len(held)} flips in {count} scenes, median {np.median(sizes):g} sounds; {sum(held)} held")
