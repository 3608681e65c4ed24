"""Draw the manual's chart of speed from the first table of benchmarks/speed.md."""

import re
from pathlib import Path

from aebano_widgets.view.colours import ACCENT, NEUTRAL
from aebano_widgets.view.figure import Plot

ROOT = Path(__file__).parents[1]
OURS, PEERS = ("sounds", "spectrogram"), ("Xplique Occlusion", "SHAP Partition", "LIME")

table = (ROOT / "benchmarks/speed.md").read_text()
seconds = [float(re.search(rf"\| `?{n}`? \|[^|]+\| ([\d.]+)", table)[1]) for n in OURS + PEERS]
figure = Plot(7, 2.2)
axes = figure.subplots()
bars = axes.barh(OURS + PEERS, seconds, 0.6, color=[ACCENT] * len(OURS) + [NEUTRAL] * len(PEERS))
axes.bar_label(bars, fmt="%.2f s", padding=4)
axes.invert_yaxis()
axes.set(xticks=[], xmargin=0.12, title="Explaining 5 s with YAMNet, on two cores")
axes.spines[["top", "right", "bottom"]].set_visible(False)
(ROOT / "docs/images/speed.png").write_bytes(figure.png())
