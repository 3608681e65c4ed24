import subprocess
import sys

import librosa
import numpy as np
import planted
import pytest
import soundfile
from planted import SR, Counted, hiss, listener, sigmoid

import aebano_widgets as aw

FOUR = Counted()


def level(x):
    return x.mean((1, 2))[:, None]


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (FOUR, {"labels": ["a", "b"]}, "2 labels, but the model has 4"),
        (FOUR, {"labels": list("abca")}, "'a' is repeated"),
        (FOUR, {"background": ["silence"]}, "Unknown label"),
        (FOUR, {"frontend": "vggish"}, "aw.frontends"),
        (FOUR, {"frontend": aw.frontends.STFT(sr=SR, frames=9)}, r"shape \(2, 9, 1025\)"),
        (FOUR, {"activation": "softmax"}, "already returns probabilities"),
        (FOUR, {"layers": ["conv"]}, "Keras"),
        (FOUR, {"prepare": ["mfc"]}, "Did you mean 'mfcc'"),
        ("model.keras", {}, "from_file"),
        (lambda x: np.log(FOUR(x)), {}, 'activation="softmax"'),
        (level, {"activation": "softmax"}, "always 1"),
        (lambda x: FOUR(x) * np.nan, {}, "NaN"),
        (lambda x: FOUR(x).argmax(1), {}, "predict_proba"),
        (lambda x: FOUR(x)[0], {}, "one row for each window"),
        (lambda x: -np.sort(-FOUR(x)), {}, "sorted by rank"),
        (lambda x: [[{"label": str(int(v[0])), "score": 1.0}] for v in level(x)], {}, "top_k=None"),
    ],
)
def test_a_misfit_says_what_to_pass(model, options, cause):
    with pytest.raises(aw.AebanoError, match=cause):
        listener(model, **{"labels": None} | options)


def test_nan_on_the_users_own_clip_is_an_error():
    def normalising(x):
        with np.errstate(invalid="ignore"):
            return sigmoid(
                level((x - x.min((1, 2), keepdims=True)) / np.ptp(x, (1, 2), keepdims=True))
            )

    with pytest.raises(aw.AebanoError, match="NaN"):
        aw.explain(np.zeros(16_000), listener(normalising), sr=SR)


def test_classes_that_merely_keep_their_order_are_not_taken_for_ranks():
    def steady(x):
        return np.hstack([level(x) + 9, np.tile([0.0, -1.0], (len(x), 1))])

    def softmax(x):
        return np.exp(steady(x)) / np.exp(steady(x)).sum(1, keepdims=True)

    logits = listener(steady, labels=None, activation="softmax").predict(hiss(99), SR)
    np.testing.assert_allclose(listener(softmax, labels=None).predict(hiss(99), SR), logits)


def test_one_output_offers_both_classes():
    classifier = listener(lambda x: level(x)[:, 0], activation="sigmoid", labels=["bird"])
    y = hiss(15_600)
    p = sigmoid(aw.frontends.VGGISH.spectrogram(y).mean())
    assert classifier.predict(y, SR).to_dict() == pytest.approx({"not bird": 1 - p, "bird": p})
    no, yes = (aw.explain(y, classifier, sr=SR, coi=c, k=3).to_frame() for c in classifier.labels)
    np.testing.assert_allclose(no.log_odds_drop, -yes.log_odds_drop)


def test_any_score_can_be_mapped_by_an_activation():
    classifier = listener(lambda x: level(x) ** 2, activation=lambda d: d / (1 + d), labels=["odd"])
    distance = aw.frontends.VGGISH.spectrogram(hiss(15_600)).mean() ** 2
    assert classifier.predict(hiss(15_600), SR)["odd"] == pytest.approx(distance / (1 + distance))


@pytest.mark.parametrize("labels", [{1: "b", 0: "a"}, {"b": 1, "a": 0}, np.array(["a", "b"])])
def test_labels_as_frameworks_keep_them(labels):
    assert listener(labels=labels).labels == ["a", "b"]


def test_a_model_of_one_clip_length_is_tried_on_the_first_clip():
    whole = aw.frontends.AudioSetMel(log_offset=0.01, frames=None)
    classifier = aw.Classifier(FOUR, frontend=whole)
    assert aw.explain(hiss(15_600), classifier, sr=SR).probabilities.shape == (1, 4)
    with pytest.raises(aw.AebanoError, match="limit of 655 s"):
        aw.explain(np.zeros(700 * SR, np.float32), classifier, sr=SR)


@pytest.mark.parametrize(
    ("scale", "prepare", "undo"),
    [({"top_db": None}, "linear", np.asarray), ({"log_offset": 1e-6}, None, np.exp)],
)
def test_a_model_of_power_or_its_logarithm_is_given_librosas_muted(scale, prepare, undo):
    y, given = hiss(8000), []
    frontend = aw.frontends.LibrosaMel(sr=SR, frames=None, n_mels=32, **scale)
    classifier = aw.Classifier(
        lambda x: given.append(x) or sigmoid(level(x) / 9), frontend=frontend, prepare=prepare
    )
    aw.explain(y, classifier, sr=SR, method="frequency_bands", k=2, perturbation="mute")
    power = librosa.feature.melspectrogram(y=y, sr=SR, n_mels=32)
    power[:16] /= 1000
    wanted = power + scale.get("log_offset", 0)
    assert any(np.allclose(undo(row).T, wanted, 1e-3, 0) for b in given[-3:] for row in b)


class TestCheck:
    y = hiss(22_050, level=0.2) * np.linspace(0, 1, 22_050, dtype=np.float32)
    weights = np.random.default_rng(0).standard_normal((13 * 50, 3)) / 30

    def model(self, x):
        return x.reshape(len(x), -1) @ self.weights

    def theirs(self):
        mel = librosa.feature.melspectrogram(y=self.y, sr=22_050, n_mels=40)
        mfcc = librosa.feature.mfcc(S=librosa.power_to_db(mel, ref=np.max), n_mfcc=13, lifter=22)
        mfcc = (mfcc - np.arange(13)[:, None]) / 40
        return self.model(np.pad(mfcc, ((0, 0), (0, 6)))[None])[0]

    def ours(self, ref=np.max, last=("transpose",)):
        s = aw.steps
        return aw.Classifier(
            self.model,
            frontend=aw.frontends.LibrosaMel(sr=22_050, frames=None, n_mels=40, ref=ref),
            prepare=[s.MFCC(13, lifter=22), s.Standardise(np.arange(13), 40), s.Pad(50), *last],
            activation="softmax",
            labels=["a", "b", "c"],
        )

    def test_the_same_pipeline_matches_in_any_form(self):
        logits = self.theirs()
        p = np.exp(logits) / np.exp(logits).sum()
        for expected in (p, p[None], logits, {"c": p[2], "a": p[0], "b": p[1]}):
            result = self.ours().check(self.y, expected, sr=22_050)
            assert result
            assert result.difference < 1e-4

    def test_another_pipeline_does_not(self):
        for classifier in (self.ours(ref=1.0), self.ours(last=())):
            result = classifier.check(self.y, self.theirs(), sr=22_050)
            assert not result
            assert "No match" in repr(result)
        assert "order" in self.ours().check(self.y, self.theirs()[::-1], sr=22_050).message
        with pytest.raises(aw.AebanoError, match="3 scores"):
            self.ours().check(self.y, [0.5, 0.5], sr=22_050)

    def test_windows_are_compared_one_by_one(self):
        y = hiss(40_000) * np.linspace(0.1, 9, 40_000, dtype=np.float32)
        rows = planted.patch_model(aw.frontends.VGGISH.spectrogram(y).T[:192].reshape(2, 96, 64))
        assert listener().check(y, rows, sr=SR)
        assert "first window" in listener().check(y, rows[0], sr=SR).message
        assert not listener().check(y, rows[::-1], sr=SR)


class TestZeroPaddedMfcc:
    """The features are padded after they are extracted, not the audio before."""

    weights = np.random.default_rng(0).standard_normal((13 * 40, 3)) / 900

    def model(self, x):
        return x.reshape(len(x), -1) @ self.weights

    def theirs(self, y):
        mfcc = librosa.feature.mfcc(y=y, sr=SR, n_mfcc=13)[:, :40]
        return self.model(np.pad(mfcc, ((0, 0), (0, 40 - mfcc.shape[1])))[None])

    def ours(self, frames, *pad):
        return aw.Classifier(
            self.model,
            frontend=aw.frontends.LibrosaMel(sr=SR, frames=frames),
            prepare=[aw.steps.MFCC(13), *pad, "transpose"],
            activation="softmax",
        )

    @pytest.mark.parametrize("frames", [40, None])
    def test_a_pad_step_makes_it_work(self, frames):
        classifier, short = self.ours(frames, aw.steps.Pad(40)), hiss(5000)
        assert "short clip too" in classifier.check(hiss(20_000), self.theirs, sr=SR).message
        expected = classifier.scores(self.theirs(short)).probabilities[0]
        engine = aw.Engine(short, classifier, sr=SR)
        e = engine.explain(method="time_bands", k=2)
        np.testing.assert_allclose(e.probabilities[0], expected, 1e-3)
        assert engine.effect(e, [(0, 1)]).p_original == pytest.approx(expected.max(), 1e-3)

    def test_check_names_padding_without_one(self, tmp_path):
        classifier, whole, short = self.ours(40), hiss(20_000), hiss(5000)
        assert "not tried" in classifier.check(whole, self.theirs(whole), sr=SR).message
        soundfile.write(tmp_path / "a.wav", whole, SR, "FLOAT")
        for result in [
            classifier.check(short, self.theirs(short), sr=SR),
            classifier.check(whole, self.theirs, sr=SR),
            classifier.check(tmp_path / "a.wav", lambda path: self.theirs(soundfile.read(path)[0])),
        ]:
            assert not result
            assert "Pad(40)" in result.message

    def test_frames_past_the_cut_are_not_painted(self):
        classifier = self.ours(None, aw.steps.Pad(40))
        for method in "sounds", "spectrogram", "frequency_bands":
            influence = aw.explain(
                planted.burst(40_000), classifier, sr=SR, method=method
            ).influence
            assert influence[:, :40].any()
            assert not influence[:, 40:].any()


def test_a_function_never_loads_tensorflow():
    program = """
import sys, aebano_widgets as aw
loud = aw.Classifier.from_waveform(lambda x: x.std(1), sr=16000, window_s=1, activation="sigmoid")
aw.explain(None, loud, end=1).headline, aw.classifiers.yamnet, aw.Explorer, aw.survey
assert not {"tensorflow", "keras"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("sr", "hz", "seconds", "gap"), [(256_000, 80_000, 0.005, 0.005), (2000, 60, 0.1, 0.15)]
)
def test_the_grid_resolves_the_sounds_of_its_rate(sr, hz, seconds, gap):
    grid = aw.Classifier.from_waveform(lambda x: sigmoid(x.std(1)), sr=sr, window_s=1).frontend
    tone = np.hanning(n := round(seconds * sr)) * np.sin(2 * np.pi * hz * np.arange(n) / sr)
    cells = grid.spectrogram(np.tile(np.pad(tone, (0, round(gap * sr))), 2))
    band = cells.max(1).argmax()
    assert grid.analysis.centres_hz[band] == pytest.approx(hz, rel=0.1)
    assert np.diff(grid.edges_hz)[band] < 0.3 * hz
    assert cells[band, round((seconds + gap / 2) / grid.frame_s)] < cells.max() - 6


def test_the_grid_can_be_set():
    def fit(**grid):
        return aw.Classifier.from_waveform(
            lambda x: sigmoid(x.std(1)), sr=SR, window_s=1, grid=grid
        )

    grid = fit(frame_s=0.004, bands=20, scale="linear", fmin=2000, fmax=4100).frontend
    assert (grid.frames, grid.edges_hz[0], grid.edges_hz[-1]) == (250, 2000, 4100)
    np.testing.assert_allclose(grid.analysis.centres_hz, np.arange(2100, 4100, 100))
    for wrong in {"fmax": 9000}, {"frame_s": 0}, {"band": 3}, {"bands": "9"}, {"scale": "log"}:
        with pytest.raises(aw.AebanoError, match=next(iter(wrong))):
            fit(**wrong)
