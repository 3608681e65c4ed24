"""A-EBAnO written the slow, obvious way, with nothing from the package, to test it against."""

import numpy as np


def log_mel(samples, offset):
    """(frames, 64) of the VGGish and YAMNet front ends, for 16 kHz samples."""

    def mel(hz):
        return 1127 * np.log(1 + hz / 700)

    edges = np.linspace(mel(125), mel(7500), 66)
    weights = np.zeros((257, 64))
    for index in range(1, 257):
        at = mel(index * 16000 / 512)
        for band in range(64):
            low, centre, high = edges[band : band + 3]
            slopes = (at - low) / (centre - low), (high - at) / (high - centre)
            weights[index, band] = max(0, min(slopes))
    window = np.hanning(401)[:-1]
    starts = range(0, len(samples) - 399, 160)
    spectra = np.array([np.abs(np.fft.rfft(samples[i : i + 400] * window, 512)) for i in starts])
    return np.log(spectra @ weights + offset)


def windows(spectrogram):
    """Each patch, and how many of its frames are new."""
    for start in range(0, len(spectrogram), 96):
        stop = min(start + 96, len(spectrogram))
        yield spectrogram[stop - 96 : stop], stop - start


def normalised_pir(a, b):
    if a == b:
        return 0.0
    if a == 0 or b == 0:
        return float(np.sign(a - b))
    pir = (a - b) * (a / b + b / a)
    return pir / (1 + abs(pir))


def npirp(original, perturbed, coi):
    scores = [normalised_pir(a, b) for a, b in zip(original, perturbed, strict=True)]
    rest = sum(original[c] * max(0, scores[c]) for c in range(len(scores)) if c != coi)
    return normalised_pir(original[coi] * abs(scores[coi]), rest)


def band_map(method, new, k):
    """(new, 64) feature ids."""
    if method == "time_bands":
        return np.array([[frame * min(k, new) // new + 1] * 64 for frame in range(new)])
    return np.array([[band * k // 64 + 1 for band in range(64)]] * new)


def upsampled(layer, strided):
    """(patches, 96, 64, channels). Each "same" layer of stride 2 puts a cell half a step late."""
    from scipy.interpolate import interp1d

    for axis, size in ((1, 96), (2, 64)):
        scale = size / layer.shape[axis]
        centres = (np.arange(layer.shape[axis]) + 0.5) * scale + strided * (scale - 1) / 2
        at = np.clip(np.arange(size) + 0.5, centres[0], centres[-1])
        layer = interp1d(centres, layer, axis=axis)(at).astype(np.float32)
    return layer


def hypercolumns(activations, strided=False):
    """(cells, 65) unit vectors from each layer's (patches, height, width, channels)."""
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import normalize

    full = np.concatenate([upsampled(np.asarray(layer), strided) for layer in activations], -1)
    cells = full.reshape(-1, full.shape[-1])
    return normalize(PCA(min(65, cells.shape[1]), random_state=0).fit_transform(cells))


def clusters(vectors, k):
    from sklearn.cluster import KMeans

    return KMeans(k, random_state=0).fit_predict(vectors)


def inertia(vectors, labels):
    groups = (vectors[labels == label] for label in np.unique(labels))
    return sum(np.square(group - group.mean(0)).sum() for group in groups)


def perturb(patch, mask, perturbation, offset, index, seed=0):
    changed = {
        "mute": np.log((np.exp(patch) - offset) * 10 ** (-30 / 20) + offset),
        "flatten": np.full_like(patch, patch.mean()),
        "noise": patch + np.random.RandomState([seed, index, 0]).normal(0, patch.std(), (96, 64)),
    }[perturbation]
    return np.where(mask, changed, patch)


def explain(samples, predict, offset, method, coi, perturbation="mute", activations=None, top=10):
    """For each patch, {k: (feature map, p_perturbed, nPIR)} and the original probabilities.

    `predict` is called once for each feature; `activations` gives the layers for a batch.
    """
    patches = list(windows(log_mel(samples, offset)))
    batch = np.array([patch for patch, _ in patches], np.float32)
    ks = range(2, top + 1)
    if method == "spectrogram":
        vectors = hypercolumns(activations(batch))
        shared = {k: clusters(vectors, k).reshape(-1, 96, 64) for k in ks}
    results = []
    for index, (patch, new) in enumerate(patches):
        original = np.asarray(predict(batch[index : index + 1]), np.float64)[0]
        if method == "single_patch":
            vectors = hypercolumns(activations(batch[index : index + 1]))
        tried = {}
        for k in ks:
            if method == "single_patch":
                features = clusters(vectors, k).reshape(96, 64)[-new:] + 1
            elif method == "spectrogram":
                features = shared[k][index, -new:] + 1
            else:
                features = band_map(method, new, k)
            after = []
            for feature in np.unique(features):
                mask = np.vstack([np.zeros((96 - new, 64), bool), features == feature])
                changed = perturb(patch, mask, perturbation, offset, index).astype(np.float32)
                after.append(float(predict(changed[None])[0][coi]))
            scores = [normalised_pir(original[coi], p) for p in after]
            tried[k] = features, np.array(after), np.array(scores)
        results.append((tried, original))
    return results
