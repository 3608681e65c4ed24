import numpy as np
from browser.driver import assert_played
from playwright.sync_api import expect

# The model's own answer for patch 1 with a mask's cells lowered by 30 dB.
MUTED = """
x = w.explanation.spectrogram[:, 96:192]
muted = np.where(mask[:, 96:192], np.log((np.exp(x) - 0.01) * 10 ** -1.5 + 0.01), x)
before, after = Model()(np.stack([x.T, muted.T]))[:, 0]
"""


def test_a_box_gets_its_real_score_and_sound(lab):
    view = lab.show()
    view.listen()
    view.drag((0.4, 0.55), (0.6, 0.8))
    lab.settled("w.box")
    start, end, low, high = lab.get("w.box")
    assert np.allclose([start, end], [0.4 * 2.88, 0.6 * 2.88], atol=0.02)
    assert 2000 < low < 3000 < high < 5000
    before, after = lab.run("mask = w.explanation.box(*w.box)" + MUTED, "before, after")
    expect(view.part("readout")).to_contain_text(f"{before:.2f} → {after:.2f}")
    assert_played(view.heard(), lab.get("w.explanation.audio(mask)[15_360:30_960]"))
    view.click(0.1, 0.1)
    lab.until("w.box is None and w.selected == [(0, 1)]")


def test_several_features_show_their_joint_effect(lab):
    view = lab.show()
    view.click(0.5, 0.65)
    view.click(0.5, 0.1, shift=True)
    lab.settled("len(w.selected) == 2")
    before, after = lab.run("mask = w.explanation.mask(w.selected)" + MUTED, "before, after")
    expect(view.part("readout")).to_contain_text("2 features together")
    expect(view.part("readout")).to_contain_text(f"{before:.2f} → {after:.2f}")


def test_spreads_are_shown_and_a_k_can_be_pinned(lab):
    view = lab.show("explorer(selected=[(2, 1)])")
    spreads = lab.get("w.explanation.results[2].spreads")
    expect(view.part("spread")).to_have_count(9)
    view.button(f"k = 7, spread {spreads['7']:.2f}").click()
    lab.settled("w.k == {2: 7}")
    assert lab.get("[r.k for r in w.explanation.results]") == [4, 4, 7]
    expect(view.part("pin")).to_contain_text("k = 7 is pinned")
    view.button("Unpin").click()
    lab.settled("w.k is None")
    assert lab.get("w.explanation.results[2].k") == 4


def test_the_perturbed_spectrogram(lab):
    view = lab.show("explorer(overlay='plain')")
    whistle, hum = view.pixel(0.48, 0.65), view.pixel(0.48, 0.07)
    view.control("Input").select_option("perturbed")
    view.click(0.48, 0.65)
    lab.settled("w.selected and w.picture == 'perturbed'")
    view.until(lambda: sum(view.pixel(0.48, 0.65)) < sum(whistle) - 150)
    assert view.pixel(0.48, 0.07) == hum


def test_the_enhanced_input(lab):
    view = lab.show()
    expect(view.control("Input").locator("[value=enhanced]")).to_be_disabled()
    lab.run("w.close()")
    lab.run("c = classifier(prepare=['sobel'], activation=lambda p: p)")
    view = lab.show("explorer(model=c, overlay='plain')")
    # The hum is loud, but its crest has no edge.
    crest = 0.1, lab.get("(w.explanation.spectrogram[:, 29].argmax() + 0.5) / 64")
    loud = view.pixel(*crest)
    view.control("Input").select_option("enhanced")
    lab.until("w.picture == 'enhanced'")
    assert sum(view.pixel(*crest)) < sum(loud) - 200


def test_a_method_that_cannot_apply_is_disabled_with_its_reason(lab):
    view = lab.show()
    reason = lab.get("{m.name: m.unavailable for m in aw.Engine(None, classifier()).methods()}")
    option = view.control("Method").locator("[value=grad_cam]")
    expect(option).to_be_disabled()
    expect(option).to_contain_text(reason["grad_cam"])
