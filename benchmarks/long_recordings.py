"""An hour of 48 kHz stereo in the Explorer, growth with length, and the stream, on YAMNet."""

import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr
import subjects
from measuring import Peak, seconds
from subjects import SR

import aebano_widgets as aw
from aebano_widgets.audio.recording import open_recording


def an_hour(classifier, minute, path):
    stereo = np.clip(soxr.resample(minute, SR, 48_000), -1, 1)[:, None] * [1, 0.5]
    with soundfile.SoundFile(path, "w", 48_000, 2) as file:
        for _ in range(60):
            file.write(stereo)
    with Peak() as peak:
        decoding = seconds(lambda: open_recording(path, SR))
        explorers = []
        first = seconds(
            lambda: explorers.append(aw.Explorer(path, classifier)) or explorers[0].wait()
        )
        explorers[0].close()
    print(
        f"An hour of {path.suffix}: decoded in {decoding:.2f} s, first view explained in "
        f"{first:.2f} s ({first / decoding:.2f}x), {peak.mb:.0f} MB above the model"
    )


def main():
    classifier = subjects.classifier("yamnet")
    minute = np.resize(subjects.clip(62), 60 * SR)
    aw.explain(subjects.clip(2, skip=1), classifier, sr=SR)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("hour.wav", "hour.flac"):
            an_hour(classifier, minute, Path(folder, name))

    one, ten = (
        seconds(lambda y=y: aw.explain(y, classifier, sr=SR, progress=False))
        for y in (minute, np.tile(minute, 10))
    )
    print(f"1 minute: {one:.2f} s, 10 minutes: {ten:.2f} s ({ten / one:.1f}x)")

    for minutes in (1, 4):
        chunks = (chunk for _ in range(minutes) for chunk in np.split(minute, 600))
        stream = aw.explain_stream(chunks, classifier, sr=SR)
        with Peak() as peak:
            time = seconds(lambda stream=stream: sum(1 for _ in stream))
        print(f"Stream of {minutes} min: {60 * minutes / time:.1f}x real time, {peak.mb:.0f} MB")


if __name__ == "__main__":
    main()
