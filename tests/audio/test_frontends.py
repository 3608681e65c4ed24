import librosa
import numpy as np
import plain
import pytest
from planted import hiss

import aebano_widgets as aw
from aebano_widgets.audio import frontends
from aebano_widgets.audio.clip import Clip
from aebano_widgets.audio.frontends import STFT, VGGISH, YAMNET, LibrosaMel, WaveformGrid
from aebano_widgets.audio.recording import Excerpt


def test_vggish_reference_values():
    cells = VGGISH.spectrogram(np.sin(2 * np.pi * 1000 * np.arange(16000) / 16000))[:, :96]
    assert VGGISH.analysis.filters.sum() == pytest.approx(230.913599, abs=1e-6)
    assert cells[:, 0].argmax() == 19
    assert cells[19, 0] == pytest.approx(4.811118, abs=1e-5)
    assert cells.mean() == pytest.approx(-3.429619, abs=1e-5)
    assert cells.std() == pytest.approx(2.126577, abs=1e-5)


def test_the_mel_matrix_is_tensorflows():
    from aebano_widgets.models.backends.keras.framework import tf

    theirs = tf.signal.linear_to_mel_weight_matrix(64, 257, 16000, 125, 7500, tf.float64)
    np.testing.assert_allclose(VGGISH.analysis.filters, theirs, atol=1e-9)


@pytest.mark.parametrize(("frontend", "offset"), [(VGGISH, 0.01), (YAMNET, 0.001)])
def test_log_mel_equals_the_plain_one(frontend, offset):
    y = hiss(5000)
    np.testing.assert_allclose(frontend.spectrogram(y).T, plain.log_mel(y, offset), atol=1e-5)


def fading(n):
    return hiss(n, level=0.3) * np.geomspace(1, 1e-6, n, dtype=np.float32)


@pytest.mark.parametrize(
    ("mel", "db"),
    [
        ({}, {}),
        ({"n_mels": 40, "hop_length": 256, "fmin": 50, "fmax": 8000}, {"ref": np.max}),
        ({"n_fft": 512, "win_length": 401, "center": False, "n_mels": 32}, {"top_db": None}),
        ({"htk": True, "norm": None, "power": 1.0, "window": "hamming"}, {"ref": 2.0}),
        ({"pad_mode": "reflect", "n_fft": 1025, "n_mels": 64}, {"ref": np.mean, "top_db": 40}),
        ({"hop_length": 700, "n_fft": 512, "n_mels": 20}, {"ref": np.median, "amin": 1e-7}),
    ],
)
def test_librosa_mel_equals_librosa(mel, db):
    y = fading(22_050 + 77)
    expected = librosa.power_to_db(librosa.feature.melspectrogram(y=y, sr=22050, **mel), **db)
    ours = LibrosaMel(sr=22050, frames=None, **mel, **db).spectrogram(y)
    np.testing.assert_allclose(ours, expected, atol=5e-3)


def test_stft_equals_librosa():
    y = fading(9000)
    expected = librosa.amplitude_to_db(np.abs(librosa.stft(y, n_fft=256)), ref=np.max)
    ours = STFT(sr=8000, frames=None, n_fft=256, ref=np.max).spectrogram(y)
    np.testing.assert_allclose(ours, expected, atol=5e-3)


def test_a_natural_logarithm_in_place_of_decibels():
    y = fading(9000)
    expected = np.log(librosa.feature.melspectrogram(y=y, sr=22050) + 1e-6)
    ours = LibrosaMel(sr=22050, frames=None, log_offset=1e-6).spectrogram(y)
    np.testing.assert_allclose(ours, expected, atol=1e-3)


@pytest.mark.parametrize(
    "frontend", [YAMNET, frontends.SCENE, STFT(sr=8000, frames=9, ref=np.max, window=("kaiser", 4))]
)
def test_a_front_end_survives_json(frontend):
    import json

    assert frontends.from_json(json.loads(json.dumps(frontends.to_json(frontend)))) == frontend


@pytest.mark.parametrize("option", [{"frames": 0}, {"ref": len}, {"fmin": 9e4}, {"top_db": -1}])
def test_bad_parameters_are_named(option):
    with pytest.raises(aw.AebanoError, match=next(iter(option))):
        LibrosaMel(**{"sr": 22050, "frames": 10} | option)


@pytest.mark.parametrize(("sr", "samples"), [(16000, 15600), (22050, 22050), (48000, 48017)])
def test_one_window_of_a_waveform_model_is_one_patch_up_to_nyquist(sr, samples):
    grid = WaveformGrid.fit(sr, samples)
    clip = Clip(Excerpt(hiss(samples)), grid)
    assert (clip.n_patches, clip.patch(0).padding) == (1, 0)
    assert (grid.edges_hz[0], grid.edges_hz[-1]) == (0, sr / 2)


@pytest.mark.parametrize(
    ("samples", "tail", "new"),
    [
        (100, "cover", [96]),
        (15_600, "cover", [96]),
        (15_760, "cover", [96, 1]),
        (77_040, "cover", [96] * 5),
        (80_000, "cover", [96] * 5 + [18]),
        (80_000, "drop", [96] * 5),
    ],
)
def test_every_frame_is_in_one_patch(samples, tail, new):
    y = hiss(samples)
    clip = Clip(Excerpt(y), VGGISH, tail=tail)
    patches = [clip.patch(i) for i in range(clip.n_patches)]
    assert [patch.shape[0] for patch in patches] == new
    assert (patches[0].padding > 0) == (samples < 15_600)
    whole = VGGISH.spectrogram(np.pad(y, (0, max(0, 15_600 - samples)))).T[: sum(new)]
    np.testing.assert_allclose(patches[-1].cells, whole[-96:], atol=1e-6)


def test_scene_predictions_overlap_by_half():
    clip = Clip(Excerpt(hiss(2 * 44_100 - 441)), frontends.SCENE)
    assert [window.first for window in clip.windows(frontends.SCENE.predict_step)] == [0, 50, 100]
    assert clip.n_patches == 2
