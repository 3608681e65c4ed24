from dataclasses import replace

import numpy as np
import planted
import pytest
from planted import ONE_PATCH, SR, Counted, burst, hiss, listener
from scipy.ndimage import gaussian_filter

import aebano_widgets as aw


def with_map(explanation, relevance):
    """A one-patch explanation with another (bands, frames) map."""
    return replace(explanation, results=(replace(explanation.results[0], relevance=relevance.T),))


@pytest.fixture(scope="module")
def bands():
    return aw.explain(burst(), listener(), sr=SR, method="time_bands", coi=0)


def test_matches_the_definition_written_out():
    model = Counted()
    classifier = model.classifier()
    relevance = np.random.default_rng(0).normal(size=(96, 64))
    e = with_map(aw.explain(burst(), classifier, sr=SR, method="time_bands", coi=2), relevance.T)
    model.rows = 0
    result = aw.faithfulness(e, classifier)
    assert model.rows <= 166 + 7 * 54 + 1  # The lone original is padded to a batch of two.

    x = e.spectrogram.T
    for name, values in (("map", relevance), ("loudest", x)):
        place = np.argsort(np.argsort(-values, axis=None)).reshape(x.shape)
        top = place < np.round(np.linspace(0, x.size, 11))[:, None, None]
        fills = np.log(0.01), x.mean(), gaussian_filter(x, 6)
        deletion = np.mean([model(np.where(top, fill, x))[:, 2] for fill in fills], axis=0)
        insertion = np.mean([model(np.where(top, x, fill))[:, 2] for fill in fills], axis=0)
        gap = insertion - deletion
        area = (gap[1:] + gap[:-1]).sum() / 20 / e.probabilities[0, 2]
        np.testing.assert_allclose(result.curves[name].deletion, deletion, rtol=1e-4)
        np.testing.assert_allclose(result.curves[name].insertion, insertion, rtol=1e-4)
        assert result.areas[name] == pytest.approx(area, abs=1e-4)


def test_the_true_map_wins_and_its_reverse_loses_as_much(bands):
    truth = planted.cells() + np.random.default_rng(0).uniform(0, 0.1, (64, 96))
    right, wrong = (aw.faithfulness(with_map(bands, m), listener()) for m in (truth, -truth))
    assert right.area > 0.4
    assert wrong.area == pytest.approx(-right.area)
    assert "worse than" in wrong.verdict


def test_patches_count_for_their_new_frames_and_silent_ones_not_at_all():
    classifier = Counted().classifier()
    sound = np.concatenate([np.zeros(ONE_PATCH, np.float32), hiss(96 * 160 + 24 * 160)])
    engine = aw.Engine(sound, classifier, sr=SR)
    whole, middle, tail = (
        aw.faithfulness(engine.explain(method="time_bands", coi=0, **span), classifier)
        for span in ({}, {"start": 1, "end": 1.5}, {"start": 2})
    )
    np.testing.assert_allclose(whole.insertion, (4 * middle.insertion + tail.insertion) / 5)


@pytest.mark.parametrize(("window_s", "start"), [(0.3, None), (0.3, 0.35), (None, None)])
def test_a_saved_explanation_of_a_waveform_model(tmp_path, window_s, start):
    def level(batch):
        return np.tanh(10 * batch.std(axis=1))

    classifier = aw.Classifier.from_waveform(level, sr=SR, window_s=window_s)
    sound = hiss(6400, level=0.1) * np.linspace(0, 1, 6400, dtype=np.float32) ** 2
    e = aw.explain(sound, classifier, sr=SR, method="time_bands", coi=1, start=start)
    e.save(tmp_path / "e.npz")
    result = aw.faithfulness(aw.Explanation.load(tmp_path / "e.npz"), classifier)
    assert result.p_original == pytest.approx(e.clip_probabilities[1])
    assert result.area > max(result.areas["random"], 0)


@pytest.mark.parametrize(
    ("options", "difference"),
    [
        ({"labels": ["a", "b"]}, "other labels"),
        ({"frontend": aw.frontends.YAMNET}, "another front end"),
        ({"model": lambda x: planted.patch_model(x - 1)}, "other probabilities"),
    ],
)
def test_refuses_another_classifier(bands, options, difference):
    with pytest.raises(aw.AebanoError, match=difference):
        aw.faithfulness(bands, listener(**options))


def test_refuses_what_is_not_a_finished_explanation(bands):
    with pytest.raises(aw.AebanoError, match=r"Expected an aw\.Explanation"):
        aw.faithfulness(bands.relevance, listener())
    with pytest.raises(aw.AebanoError, match="not finished"):
        aw.faithfulness(replace(bands, results=(), progress=0), listener())


def test_a_checkpoint_abandons_it_between_batches():
    model = Counted()
    classifier = model.classifier()
    e = aw.explain(burst(), classifier, sr=SR, method="time_bands")
    model.rows = 0

    def checkpoint():
        if model.rows > 10:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        aw.faithfulness(e, classifier, checkpoint=checkpoint)
    assert model.rows < 70


def test_a_class_with_no_probability():
    classifier = listener(lambda x: np.tile([1.0, 0.0], (len(x), 1)))
    e = aw.explain(np.zeros(ONE_PATCH), classifier, sr=SR, coi=1)
    result = aw.faithfulness(e, classifier)
    assert result.area == 0
    assert "mean little" in result.verdict


def test_the_table_and_the_plot_show_the_curves():
    classifier = listener(labels=["$\\bad$", "other"])
    result = aw.faithfulness(aw.explain(burst(), classifier, sr=SR, coi=0), classifier)
    means = result.to_frame().groupby(["ranking", "share"]).insertion.mean()
    figure = result.plot()
    for line, (name, curves) in zip(figure.axes[1].lines, result.curves.items(), strict=True):
        np.testing.assert_allclose(line.get_ydata(), curves.insertion)
        np.testing.assert_allclose(means[name], curves.insertion)
    assert figure.png(40).startswith(b"\x89PNG")


def test_top_cells_are_nested_exact_shares_of_each_patch():
    e = aw.explain(burst(20_000), Counted().classifier(), sr=SR, method="frequency_bands")
    masks = [aw.top_cells(e, share) for share in (0, 0.13, 0.5, 1)]
    assert not masks[0].any()
    assert masks[3].all()
    assert (masks[1] <= masks[2]).all()
    for patch in e.patches:
        top, relevance = masks[1][:, e.columns(patch)], e.relevance[:, e.columns(patch)]
        assert top.sum() == round(0.13 * top.size)
        assert relevance[top].min() >= relevance[~top].max()
    with pytest.raises(aw.AebanoError, match="from 0 to 1"):
        aw.top_cells(e, 20)
