"""The default method on BirdNET and on a PyTorch CNN, beside the floor and Captum's methods.

    python scripts/install_real_models.py
    python benchmarks/backends.py [--models birdnet pytorch] [--seconds 20]

The floor is the same number of passes, made in the framework itself on ready input, in the size of
batch that is quickest there; the thesis's methods would make 55 a patch. Captum explains each of
the same patches, with tiles of 8 by 8 cells muted as the thesis's methods do by default.
"""

import argparse
import os
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
import subjects
from measuring import in_turn

import aebano_widgets as aw

sys.path.append(str(Path(__file__).parents[1] / "tests"))
TILE, SHAP_SAMPLES = 8, 500


def birdnet():
    """The classifier, its bare model, a clip and the peers."""
    import real_models
    from ai_edge_litert.interpreter import Interpreter

    threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    model = Interpreter(str(real_models.find(real_models.BIRDNET)), num_threads=threads)
    given, taken = model.get_input_details()[0], model.get_output_details()[0]

    def bare(x):
        if model.get_input_details()[0]["shape"][0] != len(x):
            model.resize_tensor_input(given["index"], x.shape)
        model.allocate_tensors()
        model.set_tensor(given["index"], x)
        model.invoke()
        return model.get_tensor(taken["index"])

    return real_models.birdnet(), bare, {"audio": subjects.DATA / "field/junco.flac"}, {}


def pytorch():
    """A network of the shape of PANNs' CNN10, briefly trained on fold 1 of ESC-10.

    Random weights would not do: the method stops early where nothing moves the score.
    """
    import torch
    from captum.attr import KernelShap, Occlusion
    from torch import nn

    def block(given, made):
        first = [nn.Conv2d(given, made, 3, padding=1), nn.BatchNorm2d(made), nn.ReLU()]
        return [*first, nn.Conv2d(made, made, 3, padding=1), nn.BatchNorm2d(made), nn.ReLU()]

    torch.manual_seed(0)
    widths = (1, 16, 32, 64, 128)
    body = [m for pair in pairwise(widths) for m in (*block(*pair), nn.AvgPool2d(2))]
    model = nn.Sequential(*body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 10))

    data = aw.datasets.load(subjects.DATA / "esc10").select(folds=[1])
    labels = sorted({item.label for item in data})
    x = torch.tensor(np.stack([loudest_patch(item.path) for item in data]))[:, None]
    y = torch.tensor([labels.index(item.label) for item in data])
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)
    for rows in torch.randint(len(x), (100, 16)):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(x[rows]), y[rows]).backward()
        optimiser.step()
    model.eval()

    options = {"labels": labels, "activation": "softmax"}
    classifier = aw.Classifier(model, frontend=aw.frontends.VGGISH, name="PyTorch CNN", **options)
    sound = {"audio": subjects.real_clips()[0], "sr": subjects.SR}
    patches = torch.tensor(aw.Engine(classifier=classifier, **sound).inputs())[:, None, None]
    coi = int(classifier.predict(**sound).argmax())
    tiles = torch.arange(96 * 64 // TILE**2).reshape(1, 1, -1, 64 // TILE)
    tiles = tiles.repeat_interleave(TILE, 2).repeat_interleave(TILE, 3)
    shared = {"baselines": float(np.log(0.01)), "target": coi, "perturbations_per_eval": 16}

    def each(method, **options):
        return lambda: [method(model).attribute(cells, **shared, **options) for cells in patches]

    peers = {
        "Captum Occlusion": each(
            Occlusion, sliding_window_shapes=(1, TILE, TILE), strides=(1, TILE // 2, TILE // 2)
        ),
        "Captum KernelShap": each(KernelShap, feature_mask=tiles, n_samples=SHAP_SAMPLES),
    }
    bare = torch.inference_mode()(lambda x: model(torch.from_numpy(x)[:, None]).numpy())
    return classifier, bare, sound, {name: torch.no_grad()(run) for name, run in peers.items()}


def loudest_patch(path):
    sound = subjects.open_recording(path, subjects.SR).read(0, 77_040)
    patches = aw.frontends.VGGISH.spectrogram(sound).T.reshape(-1, 96, 64)
    return patches[patches.mean((1, 2)).argmax()]


def measure(classifier, bare, sound, peers, budget_s):
    explain = partial(aw.explain, classifier=classifier, progress=False, **sound)
    explain()
    backend = classifier.backend
    with patch.object(backend, "run", wraps=backend.run) as run:
        explain()
    passes = sum(len(call.args[0]) for call in run.call_args_list)
    rows = aw.Engine(classifier=classifier, **sound).inputs()

    def floor(size, count=passes, model=bare):
        batch = rows[:1].repeat(size, axis=0)
        for left in range(count, 0, -size):
            model(batch[:left])

    trials = in_turn({size: partial(floor, size, 32) for size in (1, 4, 16, 32)}, budget_s / 4)
    size = min(trials, key=trials.get)
    own_size = classifier.batch_size(classifier.frontend.frames)
    runs = {
        f"floor, {size} at a time": partial(floor, size),
        "the thesis's passes": partial(floor, size, 55 * len(rows)),
        "the floor's through Classifier.run": partial(floor, own_size, model=classifier.run),
        "sounds": explain,
        "sounds, first picture": lambda: next(
            iter(aw.Engine(classifier=classifier, **sound).start())
        ),
    }
    times = in_turn(runs, budget_s) | in_turn(peers, budget_s, most=3)
    print(f"\n{classifier.name}: {passes} passes\n\n| | s | x the floor |\n|---|---|---|")
    for name, time in times.items():
        print(f"| {name} | {time:.2f} | {time / next(iter(times.values())):.2f} |", flush=True)


if __name__ == "__main__":
    models = {"birdnet": birdnet, "pytorch": pytorch}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=models, default=list(models))
    parser.add_argument("--seconds", type=float, default=20, help="to repeat each comparison for")
    arguments = parser.parse_args()
    for name in arguments.models:
        measure(*models[name](), arguments.seconds)
