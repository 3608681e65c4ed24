"""An Engine never mixes the answers of two models, or of two clips."""

import networks
import numpy as np
import planted
import pytest
from planted import SR, Counted, assert_same, burst, hiss

import aebano_widgets as aw


def retrained_function():
    model = Counted()
    return model.classifier(), lambda: model.weights.__imul__(-1)


def retrained_network():
    model = networks.sequential()
    kernel = model.layers[-1].kernel
    return planted.listener(model), lambda: kernel.assign(kernel * 0.3)


@pytest.mark.parametrize("method", ["sounds", "spectrogram"])
@pytest.mark.parametrize("make", [retrained_function, retrained_network])
def test_a_changed_model_is_explained_afresh(make, method):
    classifier, change = make()
    engine = aw.Engine(burst(30_000), classifier, sr=SR)
    before = engine.explain(method=method, coi=0, max_features=3)
    change()
    after = engine.explain(method=method, coi=0, max_features=5)
    assert_same(
        after, aw.explain(burst(30_000), classifier, sr=SR, method=method, coi=0, max_features=5)
    )
    assert not np.allclose(before.probabilities, after.probabilities)
    with pytest.raises(aw.AebanoError, match="another classifier"):
        engine.effect(before, [(0, 1)])


def test_a_change_in_the_middle_of_a_job_is_refused():
    classifier, change = retrained_function()
    job = aw.Engine(hiss(46_320), classifier, sr=SR).start(method="time_bands")
    next(iter(job))
    change()
    with pytest.raises(aw.AebanoError, match="changed while"):
        job.finish()


@pytest.mark.parametrize("method", ["sounds", "time_bands"])
def test_another_clips_explanation_is_refused_and_leaves_no_trace(method, tmp_path):
    classifier = planted.listener()
    engine = aw.Engine(hiss(15_600), classifier, sr=SR)
    with pytest.raises(aw.AebanoError, match="other sound"):
        engine.effect(aw.explain(burst(), classifier, sr=SR, method=method), [(0, 1)])
    own = engine.explain(method=method)
    assert_same(own, aw.explain(hiss(15_600), classifier, sr=SR, method=method))
    own.save(tmp_path / "own.npz")
    assert engine.effect(aw.Explanation.load(tmp_path / "own.npz"), [(0, 1)]) == engine.effect(
        own, [(0, 1)]
    )
