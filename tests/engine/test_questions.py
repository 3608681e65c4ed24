"""Removing, contrasts, flips and maps of one's own, on models whose answer is known."""

import numpy as np
import planted
import pytest
from planted import SR, hiss, sigmoid

import aebano_widgets as aw

PITCHES = {"shared": (0.3, 600), "cat": (1.2, 1800), "dog": (2.1, 4500)}


def scene(**gains):
    """Three beeps of 0.3 s over hiss."""
    y, time = hiss(46_320, level=0.003), np.arange(4800) / SR
    for name, (start, hz) in PITCHES.items():
        y[int(start * SR) :][:4800] += (
            gains.get(name, 0.2) * np.hanning(4800) ** 0.3 * np.sin(2 * np.pi * hz * time)
        )
    return y


def heard(x, name):
    """From 0 to 1, for a whole clip's log-mel."""
    band = np.searchsorted(aw.frontends.VGGISH.edges_hz, PITCHES[name][1]) - 1
    return sigmoid(3 * np.sort(x[:, :, band], axis=1)[:, -15:].mean(axis=1))


def pets(activation="softmax"):
    def logits(x):
        shared, cat, dog = (heard(x, name) for name in PITCHES)
        return np.stack([6 * shared + 2 * cat - 5, 6 * shared + 3.5 * dog - 5, 0 * cat], axis=1)

    frontend = aw.frontends.AudioSetMel(log_offset=0.01, frames=None)
    return aw.Classifier(
        logits, frontend=frontend, labels=["cat", "dog", "none"], activation=activation
    )


def around(e, name):
    start, hz = PITCHES[name]
    return e.box(start + 0.05, start + 0.25, hz * 0.96, hz * 1.04)


@pytest.mark.parametrize("method", ["sounds", "time_bands"])
@pytest.mark.parametrize("activation", ["softmax", "sigmoid"])
def test_evidence_that_two_classes_share_drops_out_of_their_contrast(activation, method):
    engine = aw.Engine(scene(), pets(activation), sr=SR)
    k = 3 if method == "time_bands" else None
    plain = engine.explain(method=method, coi="dog", k=k, perturbation="remove")
    e = engine.explain(method=method, coi="dog", rather_than="cat", k=k, perturbation="remove")
    assert plain.influence[around(e, "shared")].mean() > 0.2
    assert abs(e.influence[around(e, "shared")].mean()) < 0.05
    assert e.influence[around(e, "dog")].mean() > 0.2
    assert e.influence[around(e, "cat")].mean() < -0.1
    assert e.headline.startswith("“dog” rather than “cat”")
    box = e.box(2, 2.5, 3000, 7000)
    both = [e.spectrogram.T, e.frontend.spectrogram(e.audio(box, "perturbed")).T]
    before, after = heard(np.array(both), "dog")
    assert engine.effect(e, box).log_odds_drop == pytest.approx(3.5 * (before - after), abs=0.01)


@pytest.mark.parametrize(
    ("to", "label", "gone"), [("cat", "cat", "dog"), ("none", "none", "shared"), (None, None, None)]
)
def test_a_flip_removes_no_more_than_it_must_and_holds_on_the_audio(to, label, gone):
    classifier = pets()
    engine = aw.Engine(scene(), classifier, sr=SR)
    e = engine.explain()
    flip = engine.flip(e, to=to)
    afresh = classifier.predict(e.audio(flip.selection, "perturbed"), SR)
    assert afresh.idxmax() == flip.label == (label or flip.label) != "dog"
    assert (flip.p_before, flip.p_after) == pytest.approx((e.clip_probabilities[1], afresh["dog"]))
    removed = {name for name in PITCHES if e.mask(flip.selection)[around(e, name)].mean() > 0.5}
    assert gone in removed or not gone
    for sound in flip.selection:
        fewer = [other for other in flip.selection if other != sound]
        assert classifier.predict(e.audio(fewer, "perturbed"), SR).idxmax() != flip.label


def test_a_detector_is_flipped_below_a_half_and_a_deaf_model_is_not_flipped():
    detector = planted.listener(lambda x: heard(x, "cat"), labels=["cat"])
    engine = aw.Engine(scene(), detector, sr=SR)
    flip = engine.flip(engine.explain())
    assert (flip.label, len(flip.selection)) == ("not cat", 1)
    assert flip.p_after < 0.5 < flip.p_before
    engine = aw.Engine(scene(), planted.listener(lambda x: np.tile([0.7, 0.3], (len(x), 1))), sr=SR)
    assert engine.flip(engine.explain()) is None
    with pytest.raises(aw.AebanoError, match="wins already"):
        engine.flip(engine.explain(), to="burst")
    with pytest.raises(aw.AebanoError, match="whole sounds"):
        engine.flip(engine.explain(k=2))


@pytest.mark.parametrize("method", ["sounds", "time_bands"])
def test_removing_a_box_leaves_the_background_or_lowers_it(method):
    classifier = pets()
    engine = aw.Engine(scene(), classifier, sr=SR)
    e = engine.explain(method=method, perturbation="remove")
    without = e.audio(e.box(1.1, 1.6, 0, 8000), "perturbed")
    assert without[20_000:23_000].std() == pytest.approx(0.003, rel=0.3)
    np.testing.assert_allclose(without[:16_000], e.sound[:16_000], atol=1e-7)
    p = classifier.predict(without, SR).iloc[e.coi]
    assert engine.effect(e, e.box(1.1, 1.6, 0, 8000)).p_perturbed == pytest.approx(p, rel=1e-4)
    quieter = e.audio(e.box(1.65, 2.0, 0, 8000), "perturbed")[27_200:31_200]
    assert 20 * np.log10(quieter.std() / 0.003) == pytest.approx(-30, abs=3)


def test_whole_sounds_are_their_pieces_and_their_cells(tmp_path):
    e = aw.explain(scene(), planted.Counted().classifier(), sr=SR, start=1)
    e.save(tmp_path / "e.npz")
    loaded = aw.Explanation.load(tmp_path / "e.npz")
    assert loaded.sounds.equals(e.sounds)
    assert (loaded.headline, loaded.supporting) == (e.headline, e.supporting)
    np.testing.assert_allclose(e.audio(e.sounds.index), e.sound, atol=1e-6)
    for sound in e.sounds.index[:3]:
        pieces = [pair for pair in planted.every_feature(e) if pair[1] == sound]
        for mode in ("only", "perturbed"):
            for same in (pieces, e.mask([sound])):
                np.testing.assert_allclose(
                    loaded.audio(same, mode), e.audio([sound], mode), atol=1e-6
                )
        summed = np.zeros((2, 46_320))
        for patch in e.span:
            first, *both = e.parts(patch)
            summed[:, first : first + both[0].shape[1]] += np.array(both)[:, sound - 1]
        expected = e.audio([sound]), e.audio([sound], "perturbed") - e.sound
        np.testing.assert_allclose(summed[:, e.first_sample :], expected, atol=1e-6)


@pytest.mark.parametrize("form", ["whole", "time first", "inputs", "inputs with a channel"])
def test_a_map_of_ones_own_is_painted_heard_and_checked(form):
    y, classifier = planted.burst(20_000), planted.listener()
    inputs = aw.Engine(y, classifier, sr=SR).inputs()
    truth = planted.cells((64, 123)) * 3.0
    each = np.stack([truth.T[:96], truth.T[-96:]])
    assert each.shape == inputs.shape
    given = {"whole": truth, "time first": truth.T, "inputs": each}.get(
        form, each.swapaxes(1, 2)[:, None]
    )
    e = aw.explain(y, classifier, sr=SR, relevance=given, coi="burst")
    np.testing.assert_array_equal(e.influence, truth / 3)
    np.testing.assert_array_equal(e.mask(e.supporting), truth > 0)
    assert aw.faithfulness(e, classifier).area > 0.2
