import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import aebano_widgets as aw
from aebano_widgets.models.backends.keras.framework import tf
from aebano_widgets.models.zoo import vggish

SHAPES = {
    "conv1": (3, 3, 1, 64),
    "conv2": (3, 3, 64, 128),
    "conv3/conv3_1": (3, 3, 128, 256),
    "conv3/conv3_2": (3, 3, 256, 256),
    "conv4/conv4_1": (3, 3, 256, 512),
    "conv4/conv4_2": (3, 3, 512, 512),
    "fc1/fc1_1": (12288, 4096),
    "fc1/fc1_2": (4096, 4096),
    "fc2": (4096, 128),
}


def write_checkpoint(path, values):
    """A version-1 checkpoint, as the official file is."""
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        for name, value in values.items():
            fed = v1.placeholder(tf.float32, value.shape)
            session.run(v1.Variable(fed, name=f"vggish/{name}").initializer, {fed: value})
        v1.train.Saver(write_version=1).save(
            session, str(path), write_meta_graph=False, write_state=False
        )


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    random, values = np.random.default_rng(0), {}
    for scope, shape in SHAPES.items():
        spread = float(np.sqrt(24 / np.prod(shape[:-1])))
        values[f"{scope}/weights"] = (random.random(shape, np.float32) - 0.5) * spread
        values[f"{scope}/biases"] = random.random(shape[-1], np.float32) - 0.5
    path = tmp_path_factory.mktemp("vggish") / "vggish_model.ckpt"
    write_checkpoint(path, values)
    yield path, values
    path.unlink()


def numpy_forward(patch, values):
    x = patch[..., None]
    for scope in SHAPES:
        weights = values[f"{scope}/weights"]
        if scope.startswith("conv"):
            around = sliding_window_view(np.pad(x, [(1, 1), (1, 1), (0, 0)]), (3, 3), (0, 1))
            x = np.tensordot(around, weights, [(3, 4, 2), (0, 1, 2)])
        else:
            x = x.ravel() @ weights
        x = x + values[f"{scope}/biases"]
        if scope != "fc2":
            x = np.maximum(x, 0)
        if scope in ("conv1", "conv2", "conv3/conv3_2", "conv4/conv4_2"):
            x = x.reshape(len(x) // 2, 2, -1, 2, x.shape[-1]).max((1, 3))
    return x


def test_a_checkpoint_loads_to_the_outputs_of_a_plain_forward_pass(checkpoint):
    path, values = checkpoint
    model = vggish.network(path)
    assert model.count_params() == 72_141_184
    patches = np.random.default_rng(1).normal(-1, 2, (2, 96, 64)).astype(np.float32)
    expected = np.array([numpy_forward(patch, values) for patch in patches])
    assert expected.min() < -1 < 1 < expected.max()
    np.testing.assert_allclose(model(patches), expected, atol=1e-3)


def test_a_head_on_it_is_explained_at_the_layers_of_the_thesis(checkpoint, esc10_clips, tmp_path):
    table = tmp_path / "clips.csv"
    table.write_text(f"path,label\n{esc10_clips['dog']},dog\n{esc10_clips['rain']},rain\n")
    run = aw.train(table, "vggish_head", weights=checkpoint[0], test=None, epochs=1, progress=False)
    taps = run.classifier.inside.names(96)
    assert taps == ["conv3_2", "conv4_1", "conv4_2"]
    explanation = aw.explain(esc10_clips["dog"], run.classifier, end=0.5, max_features=2)
    assert explanation.probabilities.shape == (1, 2)


def test_other_files_are_refused(tmp_path):
    with pytest.raises(aw.AebanoError, match="does not exist"):
        vggish.network(tmp_path / "missing.ckpt")
    (tmp_path / "text.ckpt").write_text("not weights")
    write_checkpoint(tmp_path / "other.ckpt", {"conv1/weights": np.zeros(3, np.float32)})
    for name in ("text.ckpt", "other.ckpt"):
        with pytest.raises(aw.AebanoError, match="not VGGish's checkpoint"):
            vggish.network(tmp_path / name)
