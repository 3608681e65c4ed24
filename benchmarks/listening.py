"""How far muted audio, analysed again, is from the patch that was scored."""

import numpy as np
import subjects

import aebano_widgets as aw

classifier = subjects.classifier("esc10")
clips = aw.datasets.load(subjects.DATA / "esc10").select(folds=[4], per_class=2)
engines = [aw.Engine(item.path, classifier, end=0.96) for item in clips]
for k in (None, 10):
    for method in subjects.METHODS[:4]:
        gaps = []
        for engine in engines:
            e = engine.explain(method=method, k=k, perturbation="mute")
            for feature in range(1, e.feature_map.max() + 1):
                mask = e.feature_map == feature
                heard = e.frontend.spectrogram(e.audio(mask, "perturbed"))
                frames = np.s_[:, : heard.shape[1]]
                db = np.abs(heard - e.perturbed_spectrogram(mask)[frames]) * 20 / np.log(10)
                if 0 < mask[frames].mean() < 1:
                    sides = db[mask[frames]], db[~mask[frames]]
                    gaps.append([f(side) for f in (np.median, np.mean) for side in sides])
        figures = "median {:.2f} dB inside, {:.2f} outside; mean {:.2f} inside, {:.2f} outside"
        print(f"{method}, k={k}:", figures.format(*np.median(gaps, axis=0)))
