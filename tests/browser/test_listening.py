import numpy as np
import pytest
from browser.driver import assert_played
from playwright.sync_api import expect
from widgets.toy import SR


def clock(view):
    return float(view.part("clock").inner_text().split()[0])


def test_ways_to_select_several(lab):
    view = lab.show()
    view.click(0.5, 0.65)
    view.click(0.1, 0.1, shift=True)
    lab.until("w.selected == [(1, 3), (0, 1)]")
    view.click(0.5, 0.65, shift=True)
    lab.until("w.selected == [(0, 1)]")
    view.click(0.9, 0.5, "probabilities")
    lab.until("w.selected == [(2, 1), (2, 2), (2, 3), (2, 4)]")
    lab.page.mouse.dblclick(*view.at(0.1, 0.4))
    lab.until("w.selected == [(0, 1), (0, 2), (0, 3), (0, 4)]")
    for side in "supporting", "opposing":
        view.button(f"All {side}").click()
        lab.until(f"w.selected and w.selected == w.explanation.{side}")
    view.button("Clear").click()
    lab.until("w.selected == []")


def test_a_new_choice_is_heard_alone_and_the_lit_button_is_what_plays(lab):
    view = lab.show("explorer(selected=[(0, 1)])")
    view.button("Perturbed").click()
    view.listen()
    view.click(0.5, 0.65)
    assert_played(view.heard(), lab.stem([(1, 3)]))
    expect(view.button("Only selection")).to_have_attribute("aria-pressed", "true")
    # The focus is on a button now, and the keys still work.
    view.button("Original").click()
    lab.page.keyboard.press("3")
    expect(view.button("Perturbed")).to_have_attribute("aria-pressed", "true")
    lab.page.keyboard.press("Escape")
    lab.until("w.selected == []")
    expect(view.button("Original")).to_have_attribute("aria-pressed", "true")
    view.listen()
    view.button("Play").click()
    assert_played(view.heard(), lab.get("w.explanation.sound"))


@pytest.mark.parametrize(("sr", "hz", "speed"), [(2000, 400, 1), (384_000, 80_000, 0.1)])
def test_any_rate_plays_and_ultrasound_is_slowed(lab, sr, hz, speed):
    lab.run(f"tone = 0.3 * np.sin(2 * np.pi * {hz} * np.arange({sr * speed * 0.8:.0f}) / {sr})")
    view = lab.show(f"explorer(tone, by_waveform({sr}, {0.4 * speed}), sr={sr}, k=2)")
    expect(view.control("Speed")).to_have_value(str(speed))
    for choice in speed, 0.5 if sr < SR else 0.05:
        view.control("Speed").select_option(str(choice))
        view.button("Play").click()
        view.listen()
        view.click(0, 0.5, "ruler")
        view.button("Original").click()
        heard, rate = (
            np.trim_zeros(view.heard()),
            lab.page.evaluate("tap.contexts.at(-1).sampleRate"),
        )
        power = abs(np.fft.rfft(heard * np.hanning(len(heard)))) ** 2
        near = abs(np.fft.rfftfreq(len(heard), 1 / rate) - hz * choice) < 20
        assert power[near].sum() > 0.9999 * power.sum()
        assert len(heard) / rate == pytest.approx(0.8 * speed / choice, abs=0.03)
    view.click(0.2, 0.2)
    lab.until("w.selected")


def test_several_features_play_as_their_sum(lab):
    view = lab.show("explorer(selected=[(0, 1), (0, 4), (1, 3)])")
    view.listen()
    view.button("Clip").click()
    view.click(0, 0.5, "ruler")
    view.button("Perturbed").click()
    assert_played(view.heard(), lab.get("w.explanation.audio(w.selected, 'perturbed')"))


def test_switching_modes_keeps_the_position_and_does_not_click(lab):
    view = lab.show("explorer(selected=[(0, 1), (1, 1), (2, 1)])")
    view.listen()
    view.click(0, 0.5, "ruler")
    view.button("Original").click()
    lab.page.wait_for_function("parseFloat(document.querySelector('.aw-clock').textContent) > 0.5")
    view.button("Perturbed").dispatch_event("click")
    heard = view.heard()
    original = np.array(lab.get("w.explanation.sound"))
    perturbed = np.array(lab.get("w.explanation.audio(w.selected, 'perturbed')"))
    played = np.pad(np.trim_zeros(heard), (1, 0))  # The fade makes the first sample zero.
    np.testing.assert_allclose(played[100:6000], original[100:6000], atol=1e-5)
    np.testing.assert_allclose(played[40_000:46_000], perturbed[40_000:46_000], atol=1e-5)
    # The hum fades from one mode to the other: it takes many samples to go.
    between = np.minimum(
        abs(played[:46_000] - original[:46_000]), abs(played[:46_000] - perturbed[:46_000])
    )
    assert 100 < (between[100:] > 1e-3).sum() < 400


def test_loop_seek_and_playhead(lab):
    view = lab.show()
    view.button("Loop").click()
    view.click(0.5, 0.65)
    times = view.part("clock").evaluate(
        """async (clock) => {
          const times = [];
          while (!times.some((time, i) => time < times[i - 1])) {
            await new Promise(requestAnimationFrame);
            if (clock.textContent.endsWith(" s")) times.push(parseFloat(clock.textContent));
          }
          return times;
        }"""
    )
    assert 0.9 <= min(times) < 1.3 < 1.6 < max(times) <= 2
    expect(view.button("Pause")).to_be_visible()
    view.stop()
    view.button("Loop").click()
    view.listen()
    view.click(0.8, 0.5, "ruler")
    assert clock(view) == 2.3
    expect(view.button("Clip")).to_have_attribute("aria-pressed", "true")
    view.button("Original").click()
    heard, original = view.heard(), np.array(lab.get("w.explanation.sound"))
    remaining = len(np.trim_zeros(heard))
    assert abs(remaining - (len(original) - 2.304 * SR)) < 100
    assert abs(np.trim_zeros(heard)[:20]).max() < 0.02


def test_boost_is_shown_and_is_the_only_gain(lab):
    view = lab.show("explorer(selected=[(0, 4)])")
    boost = view.root.get_by_role("button", name="Boost +")
    db = int(boost.inner_text().split()[1])
    assert db > 20
    boost.click()
    view.listen()
    view.click(0.1, 0.9)
    stem = np.array(lab.get("w.explanation.audio([(0, 4)])[:15_600]"))
    assert_played(view.heard(), stem * 10 ** (db / 20))


def test_noise_is_limited(lab):
    view = lab.show("explorer(sound() * 2, perturbation='noise', selected=[(1, 1), (1, 2)])")
    assert lab.get("abs(w.explanation.audio(w.selected, 'perturbed')).max()") > 2
    view.listen()
    view.button("Perturbed").click()
    heard = view.heard()
    assert 0.2 < abs(heard).max() <= 1


def test_sound_needs_no_kernel_once_it_has_arrived(lab):
    view = lab.show()
    view.listen()
    stem = lab.stem([(2, 1)])
    lab.until("len(w.panel._session._opened.screen.sent) == 3")
    lab.run("c = w.classifier; c.model.open.clear()")
    lab.run("w.panel._session.errands.append(c.model.open.wait); w.panel.start()")
    view.click(0.9, 0.1)
    assert_played(view.heard(), stem)
    lab.run("c.model.open.set()")
