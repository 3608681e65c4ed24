"""Writing a sound in the formats that people bring."""

import av
import numpy as np
import soundfile

LOSSLESS = {
    "16.wav": {"subtype": "PCM_16"},
    "24.wav": {"subtype": "PCM_24"},
    "32.wav": {"subtype": "PCM_32"},
    "float.wav": {"subtype": "FLOAT"},
    "double.wav": {"subtype": "DOUBLE"},
    "rf64.wav": {"format": "RF64"},
    "é x.WAV": {"format": "WAVEX"},
    "a.flac": {},
    "a.aiff": {},
    "alac.m4a": "alac",
}
LOSSY = {
    "8.wav": {"subtype": "PCM_U8"},
    "ima.wav": {"subtype": "IMA_ADPCM"},
    "ms.wav": {"subtype": "MS_ADPCM"},
    "a.ogg": {},
    "a.mp3": "libmp3lame",
    "a.opus": "libopus",
    "a.m4a": "aac",
    "a.webm": "libopus",
    "video.mp4": "aac",
}


def write(folder, name, samples, sr):
    """`samples` are mono int16."""
    path, how = folder / name, (LOSSLESS | LOSSY)[name]
    if isinstance(how, dict):
        floats = how.get("subtype") in ("FLOAT", "DOUBLE")
        soundfile.write(path, samples / 32768 if floats else samples, sr, **how)
        return path
    with av.open(str(path), "w") as file:
        if name.startswith("video"):
            video = file.add_stream("mpeg4", 1, width=16, height=16)
        stream = file.add_stream(how, sr, layout="mono")
        if name.startswith("video"):
            picture = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            file.mux([*video.encode(picture), *video.encode(None)])
        file.mux(encoded(stream, samples, sr))
    return path


def encoded(stream, samples, sr):
    frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
    frame.sample_rate, frame.pts = sr, 0
    return [*stream.encode(frame), *stream.encode(None)]
