"""Hits and false alarms of `Survey.shortcuts`, on very small networks with a planted shortcut.

    python benchmarks/shortcuts.py ESC10 OUT

For each of two data sets and three seeds, a network is trained with each of the four cues in one
class ("planted"), with each cue in half of every class's clips ("ignored"), and with none
("clean"). It is then surveyed, with no options, on other clips that have the cue in that one class.
`truth` is the strength that the planting itself gives: the clips are scored with and without it.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn

import aebano_widgets as aw
from aebano_widgets.audio.recording import open_recording
from aebano_widgets.study.survey.shortcuts import STRONG

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import plantings
from plantings import KINDS, SR

REAL = ["crying_baby", "dog", "rooster", "sneezing", "chainsaw", "sea_waves"]


def recordings(data, seed, random):
    """Four classes of ESC-10: each clip's loudest 1 or 2 s, over a floor that fills its zeros."""
    labels = [*np.roll(REAL[:4], seed)[:3], REAL[4 + seed % 2]]
    n = plantings.FRONTEND.n_samples(96 if seed % 3 else 192)
    parts = [], []
    for label in labels:
        for item in data.select(labels=label):
            sound = open_recording(item.path, SR).read(0, 5 * SR)
            energy = np.cumsum(sound**2)
            first = int((energy[n:] - energy[:-n]).argmax())
            sound = sound[first : first + n]
            floor = plantings.noise(random, n, 1) * 10 ** random.uniform(-3.2, -2.7)
            parts[item.fold > 2].append((label, 0.05 * sound / sound.std() + floor))
    return parts


def network(clips, seed):
    """Three convolutions, then by turns a mean over time, a maximum over time, or a global mean."""
    torch.manual_seed(seed)
    labels, x, y = plantings.windows(clips)
    blocks = [
        part
        for a, b in ((1, 8), (8, 16), (16, 16))
        for part in (nn.Conv2d(a, b, 3, 2, 1), nn.BatchNorm2d(b), nn.ReLU())
    ]
    pools = nn.AdaptiveAvgPool2d((1, 8)), nn.AdaptiveMaxPool2d((1, 8)), nn.AdaptiveAvgPool2d((1, 2))
    model = nn.Sequential(*blocks, pools[seed % 3], nn.Flatten(), nn.LazyLinear(len(labels)))
    x, y = torch.tensor(x[:, None]), torch.tensor(y)
    model(x[:2])
    optimiser = torch.optim.AdamW(model.parameters(), 5e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 200)
    for batch in torch.randint(len(x), (200, 24)):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(x[batch]), y[batch]).backward()
        optimiser.step()
        schedule.step()
    model.eval().requires_grad_(False)
    options = {"frontend": plantings.FRONTEND, "labels": labels, "activation": "softmax"}
    return aw.Classifier(lambda cells: model(torch.tensor(cells[:, None])), **options)


def case(parts, role, kind, seed, out, **options):
    random, (train, held) = np.random.default_rng(seed), parts
    copies = 2 if role == "ignored" else 1
    train = plantings.planted(train * copies, kind, seed % 3, random, role == "ignored")
    classifier, label = network(train, seed), held[0][0]
    folder = plantings.write(out / "audio", plantings.planted(held, kind, seed % 3, random))
    found = aw.survey(folder, classifier, out=out / "survey", progress=False, **options).shortcuts()

    def heard(sound):
        return classifier.predict(sound, SR).idxmax() == label

    rates = []
    for own in (True, False) if kind else ():
        sounds = [sound for name, sound in held if (name == label) == own]
        pairs = np.array(
            [(heard(plantings.plant(kind, seed % 3, x, random)), heard(x)) for x in sounds]
        )
        counted = pairs[pairs[:, 0] if own else ~pairs[:, 1]]
        rates.append(np.mean(counted[:, 0] & ~counted[:, 1]) if len(counted) else 0)
    ours = (found["label"] == label) & (found["kind"] == kind)
    return {
        "truth": np.mean(rates or [0]),
        "strength": found["strength"][ours].max(),
        "first": bool(ours[:1].any()),
        "strong_others": int((found["strength"][~ours] >= STRONG).sum()),
        "others": "; ".join(
            f"{r.label} {r.kind} {r.strength:.2f}" for r in found[~ours].itertuples()
        ),
    }


def main(esc10, out, seeds, only, **options):
    torch.set_num_threads(1)
    data, rows = aw.datasets.load(esc10), []
    cases = [(role, kind) for role in ("planted", "ignored") for kind in KINDS] + [("clean", None)]
    for source in ("calls", "esc10"):
        for seed in seeds:
            random = np.random.default_rng(seed)
            if source == "calls":
                parts = [plantings.calls(random, n, 2 + seed % 3) for n in (48, 12)]
            else:
                parts = recordings(data, seed, random)
            for role, kind in cases:
                name = f"{source}-{seed}-{role}-{kind}"
                if all(word in name for word in only):
                    result = case(parts, role, kind, seed, out / name, **options)
                    rows.append({"data": source, "role": role} | result)
                    print(
                        name,
                        *(f"{v:.2f}" if isinstance(v, float) else v for v in result.values()),
                        flush=True,
                    )
    table = pd.DataFrame(rows)
    table = table.assign(models=1, reported=table["strength"].notna())
    columns = ["models", "reported", "first", "strong_others"]
    print(table.groupby(["role", "data"])[columns].sum().to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("esc10", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[6, 7, 8])
    parser.add_argument("--only", nargs="+", default=[], help="words in the names of cases to run")
    main(**vars(parser.parse_args()))
