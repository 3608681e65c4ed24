import io

import librosa
import numpy as np
import planted
import pytest
import recordings
import soundfile
from planted import hiss

import aebano_widgets as aw
from aebano_widgets.audio.recording import open_recording

PCM = (hiss(3 * 48_000, level=0.1) * 32768).astype(np.int16)


def read(audio, rate=48_000, **options):
    recording = open_recording(audio, rate, **options)
    return recording.read(0, recording.n_samples)


@pytest.mark.parametrize("name", recordings.LOSSLESS)
def test_lossless_formats_give_the_same_explanation(tmp_path, name):
    path = recordings.write(tmp_path, name, PCM, 48_000)
    np.testing.assert_array_equal(read(path), PCM / 32768)
    classifier = planted.listener()
    from_file, from_array = (
        aw.explain(audio, classifier, sr=48_000, method="time_bands") for audio in (path, PCM)
    )
    planted.assert_same(from_file, from_array)
    assert from_file.name == name


@pytest.mark.parametrize("name", recordings.LOSSY)
def test_lossy_formats_give_the_same_top_class(tmp_path, name, esc10_clips):
    classifier = aw.classifiers.esc10()
    for label in ("crying_baby", "chainsaw"):
        samples = (np.clip(read(esc10_clips[label]), -1, 1) * 32767).astype(np.int16)
        path = recordings.write(tmp_path, name, samples, 48_000)
        assert classifier.predict(path).idxmax() == label
        assert len(read(path)) == pytest.approx(len(samples), abs=5000)


@pytest.mark.parametrize("sr", [8000, 22_050, 44_100, 384_000])
def test_resampling_is_librosas(tmp_path, sr):
    y = hiss(100_003)
    soundfile.write(tmp_path / "a.wav", y, sr, subtype="FLOAT")
    expected = librosa.resample(y, orig_sr=sr, target_sr=16_000)
    np.testing.assert_allclose(read(tmp_path / "a.wav", 16_000), expected, atol=1e-6)


@pytest.mark.parametrize("channels", [2, 3, 6, 9, 32, 70])
def test_channels_are_averaged_or_picked(tmp_path, channels):
    y = hiss(2000 * channels).reshape(-1, channels)
    soundfile.write(tmp_path / "a.wav", y, 48_000, subtype="FLOAT")
    for audio in (tmp_path / "a.wav", y, y.T):
        np.testing.assert_allclose(read(audio, sr=48_000), y.mean(1), atol=1e-7)
        np.testing.assert_array_equal(read(audio, sr=48_000, channel=1), y[:, 1])
    with pytest.raises(aw.AebanoError, match=f"channel.*0 to {channels - 1}"):
        read(tmp_path / "a.wav", channel=channels)


def test_integers_are_scaled_to_full_scale():
    for samples in (np.int16([0, -32768, 16384]), np.uint8([128, 0, 192])):
        assert list(read(samples, sr=48_000)) == [0, -1, 0.5]
    assert list(read(np.int32([0, -(2**31), 2**30]), sr=48_000)) == [0, -1, 0.5]


def test_a_file_object_can_be_read_twice(tmp_path):
    file = io.BytesIO(recordings.write(tmp_path, "a.flac", PCM, 48_000).read_bytes())
    np.testing.assert_array_equal(read(file), read(file))


def test_a_long_recording_is_read_by_range():
    y = np.arange(9_000_000, dtype=np.float32) / 2**24
    recording = open_recording(y, 16_000, sr=16_000)
    assert list(recording.read(8_999_998, 9_000_001) * 2**24) == [8_999_998, 8_999_999, 0]


@pytest.mark.parametrize(
    "name",
    ["16.wav", "24.wav", "rf64.wav", "a.flac", "a.aiff", "a.ogg", "a.mp3", "a.webm", "a.m4a"],
)
def test_a_truncated_file_says_so(tmp_path, name):
    path = recordings.write(tmp_path, name, PCM, 48_000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(aw.AebanoError, match="truncated"):
        read(path)
    if name != "a.m4a":
        assert len(read(path, end=0.9)) >= 0.9 * 48_000


def test_files_as_programs_really_write_them_are_not_truncated(tmp_path):
    wav = recordings.write(tmp_path, "16.wav", PCM, 48_000).read_bytes()
    piped = wav[:4] + b"\xff" * 4 + wav[8:40] + b"\xff" * 4 + wav[44:]
    oversized = wav[:4] + len(wav).to_bytes(4, "little") + wav[8:]
    flac = recordings.write(tmp_path, "a.flac", PCM, 48_000).read_bytes()
    tag = b"LIST\x12\0\0\0INFOINAM\x06\0\0\0caf\xe9\0\0"
    latin_1 = oversized[:36] + tag + wav[36:]
    for data in (piped, oversized, latin_1, flac + b"TAG" + bytes(125)):
        np.testing.assert_array_equal(read(io.BytesIO(data)), PCM / 32768)
    mp3 = recordings.write(tmp_path, "a.mp3", PCM, 48_000).read_bytes()
    assert len(read(io.BytesIO(mp3 + b"TAG" + bytes(125)))) == len(read(io.BytesIO(mp3)))


def test_a_file_past_the_limit_is_refused_from_its_header(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "a.wav", np.zeros(1000 * 40), 1000)
    monkeypatch.setattr("aebano_widgets.audio.recording.MAX_HOURS", 0.01)
    monkeypatch.delattr("aebano_widgets.audio.recording.Converter")
    with pytest.raises(aw.AebanoError, match="limit"):
        read(tmp_path / "a.wav")


def test_bad_files_name_the_cause(tmp_path):
    (tmp_path / "text.wav").write_text("not a sound" * 100)
    (tmp_path / "nothing.mp3").touch()
    soundfile.write(tmp_path / "empty.wav", np.zeros(0), 8000)
    soundfile.write(tmp_path / "a.wav", hiss(800), 8000)
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile a.wav\n")
    causes = {
        "missing.wav": "No such file",
        "text.wav": "not audio",
        "nothing.mp3": "not audio",
        "list.wav": "not audio",
        "empty.wav": "no samples",
        ".": "directory",
    }
    for name, cause in causes.items():
        with pytest.raises(aw.AebanoError, match=cause):
            read(tmp_path / name)


@pytest.mark.parametrize(
    ("audio", "sr", "cause"),
    [
        (np.zeros(100), None, "sr="),
        (np.zeros(100), 0, "sr must"),
        (np.zeros(0), 8000, "no samples"),
        (np.array([0, np.nan]), 8000, "NaN"),
        (np.zeros((2, 2, 100)), 8000, "axes"),
        (np.zeros(100, np.int64), 8000, "full scale"),
        (PCM.astype(float), 8000, "32768"),
        (PCM.reshape(-1, 2).mean(1), 8000, "32768"),
        (np.zeros(100, complex), 8000, "real samples"),
        ((np.zeros(100), 8000), None, "array of samples"),
        (np.broadcast_to(np.float32(0), 25 * 3600 * 8000), 8000, "limit of 24 hours"),
    ],
)
def test_bad_arrays_name_the_cause(audio, sr, cause):
    with pytest.raises(aw.AebanoError, match=cause):
        read(audio, sr=sr)
