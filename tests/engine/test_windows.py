"""Windows, pooling and ranges."""

import numpy as np
import planted
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from planted import SR, Counted, hiss, sigmoid

import aebano_widgets as aw


def beeps(at, n=3 * SR):
    """Two beeps 0.5 s apart, in hiss."""
    y = hiss(n, level=0.002)
    for start in (at, at + 0.5):
        y[int(start * SR) :][:1600] += np.sin(np.arange(1600)) / 3
    return y


def two_beeps(x):
    loud = x.reshape(len(x), 100, -1).std(axis=2)
    return sigmoid(4 * np.log(np.minimum(loud[:, :50], loud[:, 50:]).max(axis=1) / 0.05 + 1e-9))


DETECTOR = aw.Classifier.from_waveform(two_beeps, sr=SR, window_s=1, labels=["wake"])


@given(st.integers(1, 60_000), st.sampled_from([None, 0.1, 0.33]), st.sampled_from(["mean", "max"]))
def test_an_explanation_has_the_score_that_predict_gives(n, hop_s, pool):
    classifier = Counted().classifier(hop_s=hop_s, pool=pool)
    y = hiss(n) * np.linspace(0.1, 9, n, dtype=np.float32)
    e = aw.explain(y, classifier, sr=SR, method="time_bands", k=2)
    np.testing.assert_allclose(e.clip_probabilities, classifier.predict(y, SR), rtol=1e-6)


@pytest.mark.parametrize("at", [0.2, 0.7, 0.95, 1.6])
@pytest.mark.parametrize("method", ["sounds", "time_bands"])
def test_a_detection_is_explained_wherever_it_lies(at, method):
    e = aw.explain(beeps(at), DETECTOR, sr=SR, method=method)
    assert e.label == "wake"
    assert e.clip_probabilities[e.coi] > 0.9
    for start in (at, at + 0.5):
        assert e.influence[e.box(start, start + 0.1, 2300, 2800)].max() > 0.2
    assert not (e.influence[e.box(2.6, 3, 0, 8000)] > 0.05).any()


def whole_clip(kind):
    if kind == "waveform":
        return aw.Classifier.from_waveform(
            lambda x: sigmoid(np.log(x.std(axis=1) + 1e-6) + 3), sr=SR, window_s=None
        )
    frontend = aw.frontends.LibrosaMel(sr=SR, frames=None, n_mels=32, pad_mode=kind)
    return aw.Classifier(
        lambda x: sigmoid(x[:, :3].mean((1, 2)) / 9 + x.mean((1, 2)) / 9), frontend=frontend
    )


@pytest.mark.parametrize("kind", ["waveform", "constant", "reflect"])
@pytest.mark.parametrize("method", ["sounds", "frequency_bands"])
def test_a_model_of_whole_clips_is_given_only_the_range(kind, method, tmp_path):
    y, classifier = hiss(12 * SR) * np.linspace(0.1, 9, 12 * SR, dtype=np.float32), whole_clip(kind)
    cut, options = y[8 * SR : 10 * SR], {"method": method, "coi": 1, "perturbation": "remove"}
    engine = aw.Engine(y, classifier, sr=SR)
    e = aw.explain(y, classifier, sr=SR, start=8, end=10, **options)
    again = engine.explain(start=8, end=10, **options)
    planted.assert_same(e, again)
    np.testing.assert_allclose(e.clip_probabilities, classifier.predict(cut, SR), rtol=1e-5)
    assert e.frame_edges_s[[0, -1]] == pytest.approx([8, 10], abs=0.04)
    np.testing.assert_allclose(e.audio(planted.every_feature(e)), cut, atol=1e-6)
    heard = classifier.predict(e.audio([(0, 1)], "perturbed"), SR).iloc[1]
    assert engine.effect(e, [(0, 1)]).p_perturbed == pytest.approx(heard, rel=1e-4)
    e.save(tmp_path / "part.npz")
    np.testing.assert_array_equal(aw.Explanation.load(tmp_path / "part.npz").excerpt.samples, cut)


def test_a_range_of_an_overlong_clip_can_be_explained():
    frontend = aw.frontends.AudioSetMel(log_offset=0.01, frames=None)
    classifier = aw.Classifier(lambda x: sigmoid(x.mean((1, 2))), frontend=frontend)
    e = aw.explain(np.zeros(700 * SR, np.float32), classifier, sr=SR, start=600, end=601, k=2)
    assert len(e.sound) == SR


@pytest.mark.parametrize(
    ("sr", "hz", "note"),
    [
        (8000, 900, "no sound above 4 kHz"),
        (96_000, 30_000, "hears nothing above"),
        (44_100, 900, None),
    ],
)
def test_a_file_and_a_model_of_different_ranges_are_noted(sr, hz, note, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.sin(2 * np.pi * hz * np.arange(sr) / sr) / 2, sr)
    notes = " ".join(aw.explain(tmp_path / "a.wav", planted.listener()).notes)
    assert note in notes if note else "kHz" not in notes
