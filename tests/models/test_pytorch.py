"""A PyTorch module goes straight in, agrees with Captum, and is left as it was."""

import copy
import warnings

import cloudpickle
import numpy as np
import planted
import pytest
import torch_networks as networks
from planted import SR
from torch_networks import Apply, F, nn, torch

import aebano_widgets as aw
from aebano_widgets.audio import demo

LABELS = ["a", "b", "c"]


class Block(nn.Module):
    def __init__(self, given, made, stride):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(given, made, 3, stride, 1), nn.BatchNorm2d(made)
        self.conv2, self.bn2 = nn.Conv2d(made, made, 3, 1, 1), nn.BatchNorm2d(made)
        self.downsample, self.relu = nn.Conv2d(given, made, 1, stride), nn.ReLU(inplace=True)

    def forward(self, x):
        out = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        out += self.downsample(x)
        return self.relu(out)


def resnet(seed=0):
    """With random weights, and a head that is not linear."""
    torch.manual_seed(seed)
    stem = [nn.Conv2d(1, 6, 5, 2, 2), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    head = [nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(32, 8), nn.Tanh(), nn.Linear(8, 3)]
    return nn.Sequential(*stem, Block(6, 8, 1), Block(8, 8, 1), nn.Dropout(), *head)


def wrap(model, **options):
    own = {"labels": LABELS, "activation": "softmax"}
    return planted.listener(model, **own | options)


@pytest.fixture(scope="module")
def captum():
    return pytest.importorskip("captum.attr", reason="needs Captum: pip install captum")


@pytest.mark.parametrize("layer", [None, "3", "3.conv1", "0"])
def test_grad_cam_is_captums(captum, layer):
    model = resnet().eval()
    engine = aw.Engine(demo.scene()[: planted.ONE_PATCH], wrap(model), sr=SR)
    ours = engine.explain(method="grad_cam", coi="b", layer=layer, k=2).relevance
    plain = copy.deepcopy(model)
    plain[1].inplace = False
    x = torch.tensor(engine.inputs())[:, None]
    theirs = captum.LayerGradCam(plain, plain.get_submodule(layer or "4")).attribute(x, 1)
    theirs = captum.LayerAttribution.interpolate(theirs, (96, 64), "bilinear")[0, 0].detach().T
    np.testing.assert_allclose(ours, theirs, atol=1e-4 * float(theirs.abs().max()))


def test_a_map_of_captums_is_seen_heard_and_checked(captum):
    model = networks.sequential().eval()
    classifier, sound = wrap(model, labels=networks.LABELS), planted.burst(2 * planted.ONE_PATCH)
    x = torch.tensor(aw.Engine(sound, classifier, sr=SR).inputs())[:, None]
    own = captum.IntegratedGradients(model).attribute(x, x.min() + 0 * x, 0, n_steps=8)
    e = aw.explain(sound, classifier, sr=SR, coi="burst", relevance=own)
    np.testing.assert_allclose(e.relevance[:, :96], own[0, 0].T, atol=1e-6)
    top = e.influence > 0.3
    assert planted.cells()[top[:, :96]].mean() > 0.8
    assert e.audio(top).var() > 0.6 * sound.var()
    assert e.to_frame().query("patch == 0").p_perturbed.min() < 0.2
    checked = aw.faithfulness(e, classifier)
    assert checked.area > checked.areas["random"]


@pytest.mark.parametrize("ending", [nn.Softmax(1), nn.LogSoftmax(1), nn.Sigmoid()])
def test_logits_are_read_from_behind_the_last_activation(ending):
    model = resnet().eval()
    model[-1].weight.data *= 1000
    classifier = wrap(nn.Sequential(model, ending), activation=None)
    x = aw.Engine(planted.burst(), classifier, sr=SR).inputs()
    assert classifier.link == ("sigmoid" if isinstance(ending, nn.Sigmoid) else "softmax")
    logits = model(torch.tensor(x)[:, None]).detach()
    np.testing.assert_allclose(classifier.run(x), logits, rtol=1e-4)


def test_an_activation_that_is_not_last_is_left_alone():
    model = nn.Sequential(resnet().eval(), nn.Sigmoid(), Apply(lambda p: p.mul_(0.5)))
    p = wrap(model, activation=None).predict(planted.burst(), SR)
    x = torch.tensor(aw.frontends.VGGISH.spectrogram(planted.burst()).T)[None, None]
    np.testing.assert_allclose(p, model[0](x).sigmoid().detach()[0] / 2, rtol=1e-5)


@pytest.mark.parametrize("channels", [1, 3])
def test_gradients_equal_finite_differences(channels):
    torch.manual_seed(0)
    # Smooth, as a finite step would cross the corners of a ReLU.
    body = [nn.Conv2d(channels, 2, 3), nn.Tanh(), nn.AdaptiveAvgPool2d((5, 7)), nn.Flatten()]
    model = nn.Sequential(*body, nn.Linear(70, 3)).double()
    classifier = wrap(model, prepare=["flip", "transpose", "channels"][: channels + 1])
    x = aw.Engine(planted.burst(), classifier, sr=SR).inputs()
    weights, way = np.float32([[1, -2, 0.5]]), np.random.default_rng(0).normal(size=x.shape)
    gradient, _ = classifier.inside.gradient(x, weights)
    up, down = (classifier.run(np.float32(x + step * way)) @ weights[0] for step in (1e-3, -1e-3))
    assert (gradient * way).sum() == pytest.approx((up - down)[0] / 2e-3, rel=1e-3)


def test_the_module_is_left_as_it_was():
    model, misfit = resnet(), nn.Linear(5, 5)
    model[3].eval().requires_grad_(False)
    model[0].weight.grad = torch.ones_like(model[0].weight)
    calls = []
    model[4].register_forward_hook(lambda module, *_: calls.append(module.training))

    def state():
        modules = [(m.training, len(m._forward_hooks), *vars(m)) for m in model.modules()]
        grads = [(p.requires_grad, p.grad is None or p.grad.tolist()) for p in model.parameters()]
        values = [tensor.tolist() for tensor in model.state_dict().values()]
        return modules, grads, values, torch.is_grad_enabled(), torch.get_rng_state().tolist()

    before = state()
    engine = aw.Engine(planted.burst(), wrap(model), sr=SR)
    for method in ("spectrogram", "grad_cam", "consensus"):
        engine.explain(method=method, k=2)
    with pytest.raises(aw.AebanoError, match="The model failed"):
        wrap(nn.Sequential(model, misfit))
    assert state() == before
    assert set(calls) == {False}
    model(torch.zeros(2, 1, 96, 64)).sum().backward()


def test_class_maps_work_where_the_caller_has_switched_gradients_off():
    def relevance():
        return aw.explain(planted.burst(), wrap(model), sr=SR, method="grad_cam", k=2).relevance

    model = resnet()
    expected = relevance()
    for off in (torch.no_grad, torch.inference_mode):
        with off():
            np.testing.assert_allclose(relevance(), expected, atol=1e-9)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_input_takes_the_device_and_type_of_the_weights(dtype):
    given = set()

    class Elsewhere(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Parameter(torch.empty(1, device="meta", dtype=dtype))

        def forward(self, x):
            given.add((x.device.type, x.dtype))
            return torch.zeros(len(x), 3, dtype=dtype)

    assert wrap(Elsewhere()).predict(planted.burst(), SR).tolist() == pytest.approx([1 / 3] * 3)
    assert given == {("meta", dtype)}


def test_more_training_is_noticed():
    model = resnet()
    engine = aw.Engine(planted.burst(), wrap(model), sr=SR)
    before, stamp = engine.explain(method=1, k=2), engine.classifier.stamp()
    assert engine.classifier.stamp() == stamp
    model[-1].bias.data[0] += 1
    assert engine.explain(method=1, k=2).clip_probabilities[0] > before.clip_probabilities[0] + 0.1


def test_a_misfit_says_what_to_pass():
    mel, colour = aw.frontends.LibrosaMel(sr=SR, frames=40), networks.trunk(channels=3)
    for model, prepare in (resnet(), None), (networks.sequential(*colour), "channels"):
        with pytest.raises(aw.AebanoError, match='"transpose"'):
            wrap(model, prepare=prepare, frontend=mel, labels=None)
    with pytest.raises(aw.AebanoError, match=r"As \(2, 1, 96, 64\): mat1 and mat2"):
        wrap(nn.Sequential(nn.Conv2d(1, 1, 1), nn.Flatten(), nn.Linear(100, 3)))
    with pytest.raises(aw.AebanoError, match='activation="softmax"'):
        wrap(resnet(), activation=None)
    with pytest.raises(aw.AebanoError, match=r"'embedding'.*'scores'.*output="):
        wrap(networks.Functional())
    with pytest.raises(aw.AebanoError, match='"channels"'):
        wrap(networks.sequential(*colour))
    stereo = nn.Sequential(nn.Conv1d(2, 2, 3), nn.AdaptiveAvgPool1d(1), nn.Flatten())
    with pytest.raises(aw.AebanoError, match="two channels"):
        aw.Classifier.from_waveform(stereo, sr=SR, window_s=1, activation="sigmoid")
    with pytest.raises(aw.AebanoError, match="no weights yet"):
        wrap(nn.LazyLinear(3))
    with pytest.raises(aw.AebanoError, match=r"Did you mean '3\.conv1'"):
        wrap(resnet(), layers="3.con1")


def test_a_front_end_that_loops_over_rows_keeps_its_layers():
    def each(x):
        return torch.cat([networks.stft(row[None]) for row in x])

    def relevance(front):
        model = networks.sequential(Apply(front), *networks.trunk())
        classifier = aw.Classifier.from_waveform(model, sr=SR, window_s=1, activation="softmax")
        return aw.explain(planted.burst(SR), classifier, sr=SR, method="grad_cam", k=2).relevance

    np.testing.assert_allclose(relevance(each), relevance(networks.stft), atol=1e-6)


def test_a_recurrent_network_is_mapped_on_its_convolutions():
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.gru = networks.detector(), nn.GRU(128, 5, batch_first=True)
            self.dense = nn.Linear(5, 3)

        def forward(self, x):
            x = F.max_pool2d(F.relu(self.conv(x)), 2).permute(0, 2, 1, 3).flatten(2)
            return self.dense(self.gru(x)[0].mean(1))

    torch.manual_seed(0)
    e = aw.explain(planted.burst(), wrap(Recurrent()), sr=SR, method="grad_cam", k=2)
    assert np.abs(e.relevance[40:54, 12:32]).sum() > 0.98 * np.abs(e.relevance).sum() > 0


@pytest.mark.parametrize("kind", ["scripted", "quantised", "parallel", "normalised"])
def test_a_wrapped_module_scores_the_same_and_can_be_sent_to_workers(kind):
    model = resnet().eval()
    with warnings.catch_warnings(action="ignore"):
        other = {
            "scripted": torch.jit.script,
            "quantised": torch.ao.quantization.quantize_dynamic,
            "parallel": nn.DataParallel,
            "normalised": lambda m: nn.utils.parametrizations.weight_norm(m[0]) and m,
        }[kind](copy.deepcopy(model))
        other = cloudpickle.loads(cloudpickle.dumps(wrap(other).backend))
    a, b = (aw.explain(planted.burst(), wrap(m), sr=SR, k=2) for m in (model, other))
    np.testing.assert_allclose(a.probabilities, b.probabilities, atol=0.02)


def test_the_stamp_shows_weights_that_are_set_by_hand():
    model = nn.Sequential(nn.Flatten(), nn.Linear(96 * 64, 3))
    classifier, weight = wrap(model, prepare="time_first"), model[1].weight
    edited = planted.by_hand(weight.detach().numpy().T)
    stamps = {classifier.stamp()}
    for values in edited:
        weight.data[:] = torch.tensor(values.T)
        stamps.add(classifier.stamp())
    assert len(stamps) == 1 + len(edited)
