"""PyTorch and Hugging Face models as people write them, each made to detect the planted burst."""

import numpy as np
import planted
import pytest
from planted import ONE_PATCH, SR

import aebano_widgets as aw

torch = pytest.importorskip("torch", reason="needs PyTorch: pip install torch")
nn, F = torch.nn, torch.nn.functional
LABELS = ["burst", "other"]


def filled(layer, weight, bias=0.0):
    layer.weight.data[:] = torch.as_tensor(weight)
    layer.bias.data[:] = torch.as_tensor(bias)
    return layer


def detector(channels=1, threshold=0.0, **options):
    """Four channels that rise with the local level; only the burst is above 0."""
    layer = nn.Conv2d(channels, 4, 3, **{"padding": 1} | options)
    return filled(layer, 1 / 9 / channels, -threshold - torch.arange(4) / 5)


def mixer(kind=nn.Conv2d):
    return filled(kind(4, 4, 1), 0.25)


def head(gain=30.0, inputs=4):
    """Class 0 rises with every channel."""
    return filled(nn.Linear(inputs, 2), [[gain], [0]], [-2, 0])


def trunk(**options):
    first = [detector(**options), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    return [*first, mixer(), nn.ReLU(inplace=True)]


def sequential(*body, gain=30.0):
    """Left in training mode, as a model is after its last epoch."""
    pool = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.5)]
    return nn.Sequential(*(body or trunk()), *pool, head(gain))


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


class Functional(nn.Module):
    """With a shortcut, a gate, no module for its non-linearities, and several outputs."""

    def __init__(self):
        super().__init__()
        self.stem, self.block, self.gate, self.dense = detector(), mixer(), mixer(), head(15)

    def forward(self, x):
        x = F.relu(self.stem(x[:, None]))
        block = self.block(x)
        block += x
        x = block.relu_() * torch.sigmoid(9 + self.gate(x.mean((2, 3), keepdim=True)))
        embedding = F.avg_pool2d(x, 2).mean((2, 3))
        return {"embedding": embedding, "scores": F.softmax(self.dense(embedding), dim=1)}


class Frozen(nn.Module):
    def __init__(self):
        super().__init__()
        self.backbone, self.dense = nn.Sequential(*trunk()).requires_grad_(False), head()

    def forward(self, x):
        with torch.no_grad():
            x = self.backbone(x)
        return self.dense(x.flatten(2).mean(-1))


class Tokens(nn.Module):
    """A transformer on squares of 4 by 4 cells, with no convolution, that reads its class token."""

    def __init__(self):
        super().__init__()
        self.embed = filled(nn.Linear(16, 4), [[1 / 16], [0], [0], [0]], [0, 0, 0, 10])
        self.token = nn.Parameter(torch.zeros(1, 1, 4))
        self.block = nn.TransformerEncoderLayer(4, 1, 4, norm_first=True)
        for weight in self.block.parameters():
            weight.data.zero_()
        # Attention is even, and copies the mean of the tokens.
        filled(self.block.norm1, 1)
        self.block.self_attn.in_proj_weight.data[8:] = torch.eye(4)
        filled(self.block.self_attn.out_proj, torch.eye(4))
        self.dense = filled(nn.Linear(4, 2), [[600, -600, 0, 0], [0, 0, 0, 0]], [-2, 0])

    def forward(self, x):
        squares = x.unfold(1, 4, 4).unfold(2, 4, 4).reshape(len(x), -1, 16)
        tokens = torch.cat([self.token.expand(len(x), -1, -1), self.embed(squares).relu()], 1)
        return self.dense(self.block(tokens.transpose(0, 1))[0])


def stft(x):
    """(n, 1, bins, frames) on a linear scale, in which only the burst is above 0."""
    window = torch.hann_window(512)
    return torch.stft(x, 512, 128, window=window, return_complex=True).abs()[:, None].log() - 0.5


class ConvolvedMel(nn.Module):
    """As in PANNs: the Fourier transform is a convolution, and the mel bands a product."""

    def __init__(self):
        super().__init__()
        analysis = aw.frontends.VGGISH.analysis
        waves = np.fft.rfft(np.diag(analysis.window), 512).T
        self.fourier = filled(nn.Conv1d(1, 514, 400, 160), np.r_[waves.real, waves.imag][:, None])
        self.register_buffer("mel", torch.tensor(analysis.filters).float())

    def forward(self, x):
        real, imaginary = self.fourier(x[:, None]).transpose(1, 2).chunk(2, dim=-1)
        return torch.log((real**2 + imaginary**2 + 1e-12).sqrt() @ self.mel + 0.01)[:, None]


def band_filter():
    centre = aw.frontends.VGGISH.analysis.centres_hz[planted.BANDS].mean()
    return torch.tensor(np.hanning(17) * np.cos(2 * np.pi * centre * np.arange(17) / SR))


def raw():
    """Conv1d on the samples: a filter for the burst's band, then its envelope."""
    first = filled(nn.Conv1d(1, 4, 17, padding=8), band_filter(), -0.1)
    last = [mixer(nn.Conv1d), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), head()]
    return nn.Sequential(first, nn.ReLU(), nn.AvgPool1d(160), *last)


def transformers():
    return pytest.importorskip("transformers", reason="needs: pip install transformers")


def blank(config):
    """A Hugging Face classifier whose layers all add nothing, and its weights by name.

    A planted path keeps two channels at +-10, under which layer normalisation is nearly linear,
    and reads its own channel against an empty one, as that takes the mean away.
    """
    model = transformers().AutoModelForAudioClassification.from_config(config)
    weights = {name: weight.data for name, weight in model.named_parameters()}
    for name, weight in weights.items():
        weight.fill_(name.endswith(("original1", "norm.weight", "before.weight", "after.weight")))
    return model, lambda end: next(w for name, w in weights.items() if name.endswith(end))


SMALL = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
BALLAST, FIRST = torch.tensor([10, -10]), torch.tensor([1, -1])


def ast(folder, labels=LABELS, **settings):
    """The first block finds loud tokens, and the second tells the class token of them."""
    hf, size = transformers(), {"num_mel_bins": 64, "max_length": 128}
    tokens = {"patch_size": 6, "frequency_stride": 4, "time_stride": 4}
    model, w = blank(
        hf.ASTConfig(id2label=dict(enumerate(labels)), **tokens, **size, **SMALL, **settings)
    )
    w("position_embeddings")[..., 6:] = BALLAST
    w("projection.weight")[0] = 1 / 36
    w("0.mlp.fc1.weight")[0, :2], w("0.mlp.fc1.bias")[0] = 100 * FIRST, -13
    w("0.mlp.fc2.weight")[2, 0] = 0.2
    w("1.attention.v_proj.weight")[0, 2:4], w("1.attention.o_proj.weight")[4, 0] = 5 * FIRST, 10
    w("dense.weight")[0, 4:6], w("dense.bias")[0] = 100 * FIRST, -2
    return saved(folder, model, hf.ASTFeatureExtractor(**size))


def wav2vec2(folder):
    """The convolutions find where the burst's band is loud, and the transformer passes that on."""
    hf = transformers()
    front = {"conv_dim": [4] * 3, "conv_kernel": [17, 160, 1], "conv_stride": [1, 160, 1]}
    labels = {"id2label": dict(enumerate(LABELS)), "classifier_proj_size": 4}
    model, w = blank(
        hf.Wav2Vec2Config(
            conv_bias=True, num_conv_pos_embedding_groups=2, **front, **labels, **SMALL
        )
    )
    w("0.conv.weight")[0, 0] = band_filter()
    w("1.conv.weight")[0, 0], w("1.conv.bias")[0] = 10 / 160, -5
    w("2.conv.weight")[0, 0], w("2.conv.bias")[3] = 1, 10
    w("projection.weight")[0, :2], w("projection.bias")[6:] = 5 * FIRST, BALLAST
    w("projector.weight")[0, :2] = 5 * FIRST
    w("classifier.weight")[0, 0], w("classifier.bias")[0] = 12, -2
    return saved(folder, model, hf.Wav2Vec2FeatureExtractor())


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def kinds(folder):
    """Name to a function that builds the classifier."""

    def cells(model, prepare=(), **options):
        return planted.listener(model, prepare=list(prepare), **{"activation": "softmax"} | options)

    def samples(model):
        return aw.Classifier.from_waveform(
            model, sr=SR, window_s=ONE_PATCH / SR, labels=LABELS, activation="softmax"
        )

    def midway(function):
        return cells(sequential(*trunk(), Apply(function), mixer(), nn.ReLU()))

    def frequency_first():
        per_band = [nn.AdaptiveAvgPool2d((None, 1)), nn.Flatten(), head(1, 4 * 32)]
        return cells(nn.Sequential(*trunk(), *per_band))

    def frames():
        per_frame = [Apply(lambda x: x.mean(3).transpose(1, 2)), head(5)]
        return cells(nn.Sequential(*trunk(), *per_frame))

    centre = torch.zeros(4, 4, 11, 9)
    centre[:, :, 5, 4] = torch.eye(4)
    shrinking = filled(nn.Conv2d(4, 4, (11, 9)), centre)
    return {
        "sequential": lambda: cells(sequential()),
        "functional": lambda: cells(Functional(), output="scores", activation=None),
        "frozen": lambda: cells(Frozen()),
        "frequency first": frequency_first,
        "colour": lambda: cells(sequential(*trunk(channels=3)), ["transpose", "channels"]),
        "strided": lambda: cells(sequential(*trunk(stride=2))),
        "unpadded": lambda: cells(sequential(*trunk(padding=0), shrinking, nn.ReLU())),
        "turned midway": lambda: midway(lambda x: x.flip(3).permute(0, 1, 3, 2)),
        "cropped midway": lambda: midway(lambda x: F.pad(x[:, :, 1:-12, 12:], (0, 5, 7, 0))),
        "frames": frames,
        "float64": lambda: cells(sequential().double()),
        "bfloat16": lambda: cells(sequential().bfloat16()),
        "tokens": lambda: cells(Tokens()),
        "stft inside": lambda: samples(sequential(Apply(stft), *trunk())),
        "mel inside": lambda: samples(sequential(ConvolvedMel(), *trunk())),
        "samples": lambda: samples(raw()),
        "ast": lambda: aw.Classifier.from_pretrained(ast(folder)),
        "wav2vec2": lambda: aw.Classifier.from_pretrained(wav2vec2(folder)),
    }
