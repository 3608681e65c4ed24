"""How fast the Explorer feels, in real JupyterLab and headless Chromium.

python benchmarks/explorer.py --model esc10 --seconds 1 5 60

"""

import argparse
import sys
import time
from pathlib import Path
from statistics import median

import subjects

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from browser import hosts  # noqa: E402
from browser.driver import TAP, View  # noqa: E402

THESIS = [method for method in subjects.METHODS if method != "sounds"]
ON_PATH = f"import sys; sys.path.append({str(Path(__file__).parent)!r})"
WARM_UP = """
import aebano_widgets as aw, subjects
classifier = subjects.classifier({!r})
for method in [*range(4), "sounds"]:
    aw.explain(subjects.clip(2, skip=1), classifier, sr=subjects.SR, method=method)
"""


def cold_start(notebook: hosts.Notebook, model: str) -> dict[str, float]:
    began = time.perf_counter()
    notebook.run("import tensorflow")
    tensorflow = time.perf_counter() - began
    notebook.page.evaluate("panel.sessionContext.restartKernel()")
    notebook.connect()
    notebook.run(ON_PATH)
    code = "import aebano_widgets as aw\nw = aw.Explorer()\nw"
    if model != "esc10":
        code = "import subjects\n" + code.replace("()", f"(None, subjects.classifier({model!r}))")
    playable, total = notebook.page.evaluate("code => bench.runCell(code)", code)
    notebook.run("w.close()")
    return {
        "import tensorflow, s": tensorflow,
        "cold kernel to spectrogram and sound, s": playable / 1000,
        "cold kernel to explanation, s": total / 1000,
    }


def one_clip(notebook: hosts.Notebook, patches: int) -> dict[str, float]:
    page, figures = notebook.page, {}
    # The smallest request opens the clip, so that each method below starts from an empty cache.
    options = "sr=16_000, method=2, max_features=2, perturbation='flatten', prefetch=False"
    notebook.show(f"w = aw.Explorer(subjects.clip({patches}), classifier, {options})\nw")
    view = View(page).ready()

    def change(label: str, value: object) -> list[float]:
        page.wait_for_timeout(200)
        times: list[float] = page.evaluate("([l, v]) => bench.change(l, v)", [label, value])
        return times

    change("Perturbation", "mute")
    for method in THESIS:
        first, total = change(
            *(("Max features", 10) if method == "time_bands" else ("Method", method))
        )
        figures[f"{method}, ms"] = total
        figures[f"{method}: first patch, share"] = first / total
    labels = notebook.get("[*{*classifier.labels} - {w.explanation.label}]")
    cached = {"Class": sorted(labels)[:7], "Max features": [9, 8, 7, 6, 5, 4, 10]}
    for label, values in (cached | {"Method": THESIS * 2}).items():
        figures[f"cached {label.lower()} to paint, ms"] = median(
            change(label, v)[1] for v in values
        )

    change("Perturbation", "remove")
    first, total = change("Method", "sounds")
    figures["sounds, ms"], figures["sounds: first picture, share"] = total, first / total
    figures["sounds: another class, first paint, ms"] = median(
        change("Class", label)[0] for label in sorted(labels)[:3]
    )

    delays = []
    for across in 0.1, 0.3, 0.5, 0.7, 0.9, 0.2, 0.6:
        view.listen()
        page.mouse.move(*view.at(across, 0.5))
        page.wait_for_timeout(150)
        page.evaluate("bench.timeClick()")
        view.click(across, 0.5)
        delays.append(page.evaluate("bench.sounded"))
    figures["click to sound, ms"] = median(delays)
    view.stop()
    questions = {
        "switch a sound off": (view.sound(2).get_by_role("switch"), ".aw-class:has-text('→')"),
        "flip": (view.button("What would change its mind?"), ".aw-sentence:has-text('wins')"),
        "robustness": (view.button("Does it survive the real world?"), ".aw-point"),
    }
    for name, (control, answer) in questions.items():
        notebook.run("w.selected = []; w.wait()")
        page.wait_for_timeout(500)
        began = time.perf_counter()
        control.dispatch_event("click")
        page.locator(answer).first.wait_for(state="attached")
        figures[f"{name}, ms"] = 1000 * (time.perf_counter() - began)
    view.stop()
    for gesture in "hover", "zoom", "playhead":
        if gesture == "playhead":
            view.button("Loop").click()
            view.button("Play").click()
        page.wait_for_timeout(500)
        figures[f"{gesture}, frames/s"] = page.evaluate("g => bench.framesPerSecond(g)", gesture)
    notebook.run("w.close()")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=subjects.MODELS, default="esc10")
    parser.add_argument("--seconds", nargs="*", choices=["1", "5", "60"], default=["1", "5", "60"])
    options = parser.parse_args()

    scripts = TAP, Path(__file__).with_suffix(".js")
    with hosts.notebook(scripts=scripts, viewport={"width": 1280, "height": 1100}) as notebook:
        results = {"start": cold_start(notebook, options.model)}
        notebook.run(WARM_UP.format(options.model))
        for length in (f"{seconds} s" for seconds in options.seconds):
            results[length] = one_clip(notebook, subjects.PATCHES[length])

    for title, figures in results.items():
        print(f"\n{options.model}, {title}")
        for name, value in figures.items():
            print(f"  {name:<40}{value:>10.{0 if value >= 20 else 2}f}")


if __name__ == "__main__":
    main()
