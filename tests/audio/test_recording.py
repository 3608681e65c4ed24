import errno
import gc
import io
import re

import av
import librosa
import numpy as np
import planted
import psutil
import pytest
import recordings
import soundfile
from planted import hiss

import aebano_widgets as aw
from aebano_widgets.audio.recording import Converter, Segment, open_recording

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


@pytest.mark.parametrize("name", [*recordings.LOSSLESS, *recordings.LOSSY])
def test_a_clean_file_has_no_notes_and_a_segment_is_that_part_of_it(tmp_path, name):
    wave = 0.3 * np.sin(2 * np.pi * 20 * np.linspace(0, 3, 3 * 48_000) ** 2)
    path = recordings.write(tmp_path, name, (wave * 32767).astype(np.int16), 48_000)
    whole = open_recording(path, 48_000)
    assert (whole.notes, whole.path, whole.source_sr) == ([], path, 48_000)
    for start, end in ((0.25, 1), (2, 2.5)):
        part = open_recording(Segment(path, start, end), 48_000)
        assert (part.notes, part.name) == ([], f"{name}#t={start},{end}")
        expected = whole.read(int(start * 48_000), int(end * 48_000))
        # WebM's clock counts milliseconds.
        np.testing.assert_allclose(
            part.read(0, part.n_samples), expected, atol=0.2 if name == "a.webm" else 1e-3
        )


def test_a_segment_past_the_end_is_refused(tmp_path):
    path = recordings.write(tmp_path, "16.wav", PCM, 48_000)
    with pytest.raises(aw.AebanoError, match=r"t=5,6.*no samples"):
        read(Segment(path, 5, 6))
    np.testing.assert_array_equal(read(Segment(path, 2)), PCM[96_000:] / 32768)


@pytest.mark.parametrize(
    "name", ["16.wav", "24.wav", "rf64.wav", "a.flac", "a.aiff", "a.mp3", "a.webm"]
)
def test_a_truncated_file_is_read_and_says_where_it_stops(tmp_path, name):
    path = recordings.write(tmp_path, name, PCM, 48_000)
    whole = read(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    cut = open_recording(path, 48_000)
    assert cut.n_samples == pytest.approx(2.25 * 48_000, rel=0.1)
    np.testing.assert_array_equal(cut.read(0, 96_000), whole[:96_000])
    assert f"stops at {cut.n_samples / 48_000:.2f} s" in cut.notes[0]


def test_headers_and_tags_as_programs_really_write_them_lose_nothing(tmp_path):
    wav = recordings.write(tmp_path, "16.wav", PCM, 48_000).read_bytes()
    piped, overstated = (
        wav[:4] + size + wav[8:40] + size + wav[44:]
        for size in (b"\xff" * 4, len(wav).to_bytes(4, "little"))
    )
    flac = recordings.write(tmp_path, "a.flac", PCM, 48_000).read_bytes()
    tag = b"LIST\x12\0\0\0INFOINAM\x06\0\0\0caf\xe9\0\0"
    latin_1 = wav[:4] + len(wav).to_bytes(4, "little") + wav[8:36] + tag + wav[36:]
    # A FLAC that was cut without decoding still states the length of its source.
    copied = flac[:22] + (10 * len(PCM)).to_bytes(4, "big") + flac[26:]
    for data in (piped, overstated, latin_1, copied, flac + b"TAG" + bytes(125)):
        np.testing.assert_array_equal(read(data), PCM / 32768)
    mp3 = recordings.write(tmp_path, "a.mp3", PCM, 48_000).read_bytes()
    assert len(read(mp3 + b"TAG" + bytes(125))) == len(read(mp3))


@pytest.mark.parametrize("second_sr", [48_000, 22_050])
def test_joined_mp3s_are_read_whole(tmp_path, second_sr):
    first = recordings.write(tmp_path, "a.mp3", PCM, 48_000).read_bytes()
    tone = 9000 * np.sin(2 * np.pi * 1000 * np.arange(2 * second_sr) / second_sr)
    second = recordings.write(tmp_path, "a.mp3", tone.astype(np.int16), second_sr).read_bytes()
    joined = read(first + second)
    assert len(joined) / 48_000 == pytest.approx(5, abs=0.15)
    assert np.abs(np.fft.rfft(joined[-72_000:-24_000])).argmax() == 1000


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.m4a"])
def test_damage_is_skipped_and_placed(tmp_path, name):
    data = bytearray(recordings.write(tmp_path, name, PCM, 48_000).read_bytes())
    data[len(data) // 2 : len(data) // 2 + 400] = np.random.default_rng(0).bytes(400)
    recording = open_recording(bytes(data), 48_000)
    assert 2.8 < recording.n_samples / 48_000 < 3
    assert re.search(r"damage at 1\.[345]\d s", recording.notes[0])


@pytest.mark.parametrize(("name", "codec"), [("a.webm", "libopus"), ("a.m4a", "aac")])
def test_a_gap_is_reported(tmp_path, name, codec):
    with av.open(str(tmp_path / name), "w") as file:
        stream = file.add_stream(codec, 48_000, layout="mono")
        packets = recordings.encoded(stream, PCM, 48_000)
        file.mux([p for p in packets if not 1 <= p.pts * p.time_base < 2])
    recording = open_recording(tmp_path / name, 48_000)
    assert recording.n_samples / 48_000 == pytest.approx(2, abs=0.05)
    assert re.search(r"at 1\.0\d s.* 1\.00 s is missing", recording.notes[0])


def test_the_default_track_is_read(tmp_path):
    with av.open(str(tmp_path / "a.mka"), "w") as file:
        streams = [file.add_stream("flac", 48_000, layout="mono") for _ in range(2)]
        streams[1].disposition = av.stream.Disposition.default
        for stream, samples in zip(streams, (PCM // 2, PCM), strict=True):
            file.mux(recordings.encoded(stream, samples, 48_000))
    np.testing.assert_array_equal(read(tmp_path / "a.mka"), PCM / 32768)
    assert "track 2" in open_recording(tmp_path / "a.mka", 48_000).notes[0]


def test_a_codec_that_keeps_eight_channels_apart_is_read(tmp_path):
    y = np.stack([PCM // (n + 1) for n in range(8)])
    with av.open(str(tmp_path / "a.wv"), "w") as file:
        stream = file.add_stream("wavpack", 48_000, layout="7.1", format="s16p")
        frame = av.AudioFrame.from_ndarray(y.T.reshape(1, -1), "s16", "7.1")
        frame.sample_rate = 48_000
        file.mux([*stream.encode(frame), *stream.encode(None)])
    np.testing.assert_array_equal(read(tmp_path / "a.wv", channel=7), y[7] / 32768)


@pytest.mark.parametrize("gain", [-1, -1.2])
def test_channels_in_opposite_phase_do_not_cancel(tmp_path, gain):
    y = np.c_[hiss(9000), gain * hiss(9000)].astype(np.float32) + np.float32(0.2)
    soundfile.write(tmp_path / "a.wav", y, 48_000, subtype="FLOAT")
    loudest = int(gain < -1)
    for audio in (y, tmp_path / "a.wav", (tmp_path / "a.wav").read_bytes()):
        recording = open_recording(audio, 48_000, sr=48_000)
        np.testing.assert_array_equal(recording.read(0, 9000), y[:, loudest])
        assert f"channel {loudest} is used" in recording.notes[0]


def test_a_stream_in_opposite_phase_does_not_cancel():
    y, converter = hiss(16_000), Converter("stream", 16_000, 16_000, None)
    mono = np.concatenate([converter.push(np.c_[part, -part]) for part in np.split(y, 40)])
    np.testing.assert_array_equal(mono[2048:], y[2048:])


@pytest.mark.parametrize("high", [0, 0.1, 0.3])
def test_the_share_that_resampling_removes(high):
    t = np.arange(96_000) / 192_000
    y = 0.5 + 0.1 * np.sin(2 * np.pi * 1000 * t) + high * np.sin(2 * np.pi * 80_000 * t)
    recording = open_recording(y, 16_000, sr=192_000)
    assert recording.removed == pytest.approx(high**2 / (high**2 + 0.01), abs=0.01)
    assert (recording.source_sr, recording.path) == (192_000, None)


def test_decoding_leaves_no_threads_for_a_forked_child_to_wait_for(tmp_path):
    paths = [recordings.write(tmp_path, name, PCM, 48_000) for name in ("a.flac", "video.mp4")]
    gc.collect()
    before = {thread.id for thread in psutil.Process().threads()}
    gc.disable()
    try:
        for path in paths:
            read(path, 16_000)
        assert {thread.id for thread in psutil.Process().threads()} <= before
    finally:
        gc.enable()


def test_a_full_temporary_folder_is_named(monkeypatch):
    monkeypatch.setattr("aebano_widgets.audio.recording._IN_MEMORY_BYTES", 1000)

    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: Full())
    with pytest.raises(aw.AebanoError, match=r"temporary folder.*No space.*TMPDIR"):
        read(PCM, sr=48_000)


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
