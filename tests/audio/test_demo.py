import numpy as np
import pytest

import aebano_widgets as aw
from aebano_widgets.audio import demo

AUDIOSET = {"dog": "Dog", "rooster": "Chicken, rooster", "clock_tick": "Tick-tock"}
each_event = pytest.mark.parametrize("event", demo.EVENTS, ids=lambda event: event.label)


def during(event):
    return slice(round(event.start_s * demo.SR), round(event.end_s * demo.SR))


def test_the_scene_is_five_repeatable_seconds_that_do_not_clip():
    samples = demo.scene()
    assert samples.dtype == np.float32
    assert 4.5 < len(samples) / demo.SR < 5.5
    assert 0.5 < np.abs(samples).max() < 1
    np.testing.assert_array_equal(samples, demo.scene())


def test_nothing_sounds_between_the_events():
    samples = demo.scene()
    for event in demo.EVENTS:
        samples[during(event)] = 0
    assert np.abs(samples).max() < 0.002


@each_event
def test_an_event_keeps_to_its_band(event):
    sound = demo.scene()[during(event)]
    power, hz = np.abs(np.fft.rfft(sound)) ** 2, np.fft.rfftfreq(len(sound), 1 / demo.SR)
    assert power[(event.low_hz <= hz) & (hz <= event.high_hz)].sum() > 0.85 * power.sum()


@each_event
def test_the_bundled_classifier_recognises_an_event(event):
    assert aw.classifiers.esc10().predict(demo.scene()[during(event)], demo.SR)[event.label] > 0.8


@each_event
def test_yamnet_recognises_it_too(event, yamnet):
    assert yamnet.predict(demo.scene()[during(event)], demo.SR)[AUDIOSET[event.label]] > 0.5


def test_the_scene_as_a_whole_is_clearly_a_rooster():
    top = aw.classifiers.esc10().predict(demo.scene(), demo.SR).nlargest(2)
    assert top.index[0] == "rooster"
    assert top.iloc[0] > top.iloc[1] + 0.1
