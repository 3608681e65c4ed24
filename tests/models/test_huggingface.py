"""Classifier.from_pretrained takes everything from the model, and scores as its pipeline does."""

import json

import numpy as np
import planted
import pytest
import torch_networks as networks
from planted import SR
from torch_networks import SMALL, torch

import aebano_widgets as aw

hf = networks.transformers()
WHISPER = {
    "d_model": 8,
    "encoder_layers": 1,
    "encoder_attention_heads": 2,
    "encoder_ffn_dim": 8,
    "max_source_positions": 100,
    "init_std": 0.3,
}
KINDS = {
    "ast": lambda: (
        hf.ASTConfig(max_length=200, initializer_range=0.3, **SMALL),
        hf.ASTFeatureExtractor(max_length=200),
    ),
    "wav2vec2": lambda: (
        hf.Wav2Vec2Config(conv_dim=[4] * 7, num_conv_pos_embedding_groups=2, **SMALL),
        hf.Wav2Vec2FeatureExtractor(return_attention_mask=True),
    ),
    "whisper": lambda: (hf.WhisperConfig(**WHISPER), hf.WhisperFeatureExtractor(chunk_length=2)),
    "w2v-bert": lambda: (hf.Wav2Vec2BertConfig(**SMALL), hf.SeamlessM4TFeatureExtractor()),
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_scores_as_the_pipeline_does_and_has_layers(kind, tmp_path):
    config, extractor = KINDS[kind]()
    config.id2label = dict(enumerate(["yes", "no", "maybe"]))
    torch.manual_seed(0)
    networks.saved(tmp_path, hf.AutoModelForAudioClassification.from_config(config), extractor)
    pipeline = hf.pipeline("audio-classification", str(tmp_path))
    classifier = aw.Classifier.from_pretrained(tmp_path)
    classifier.save(tmp_path / "saved")
    others = aw.Classifier.from_pretrained(pipeline), aw.Classifier.load(tmp_path / "saved")
    assert classifier.labels == ["yes", "no", "maybe"]
    for sound in (planted.burst(9_000), planted.burst(2 * SR)):
        theirs = {row["label"]: row["score"] for row in pipeline(sound, top_k=None)}
        for each in (classifier, *others):
            assert each.predict(sound, SR).to_dict() == pytest.approx(theirs, abs=1e-5)
    e = aw.explain(sound, classifier, sr=SR, method="grad_cam", k=2)
    assert e.clip_probabilities == pytest.approx([theirs[name] for name in e.labels], abs=1e-5)
    assert np.ptp(e.relevance, axis=1).any()
    assert (np.ptp(e.relevance, axis=0).max() > 1e-3 * np.ptp(e.relevance)) == (kind == "ast")


def test_a_long_clip_is_heard_to_its_end(tmp_path):
    classifier = aw.Classifier.from_pretrained(networks.ast(tmp_path), pool="max")
    quiet = planted.hiss(4 * SR, level=0.004)
    assert classifier.predict(quiet, SR)["burst"] < 0.2
    assert classifier.predict(np.r_[quiet, planted.burst()], SR)["burst"] > 0.8


@pytest.mark.parametrize(
    ("labels", "problem", "link"),
    [
        ([f"class {n}" for n in range(527)], None, "sigmoid"),
        (["Music", "Musical instrument", "Dog"], None, "sigmoid"),
        (["rain", "wind"], "multi_label_classification", "sigmoid"),
        (["Speech", "Music"], None, "softmax"),
        (["alarm"], None, "sigmoid"),
    ],
)
def test_the_activation_is_the_one_it_was_trained_with(labels, problem, link, tmp_path):
    folder = networks.ast(tmp_path, labels, problem_type=problem)
    assert aw.Classifier.from_pretrained(folder).link == link


def test_pickles_foreign_code_and_untrained_heads_are_refused(tmp_path):
    def refused(cause):
        with pytest.raises(aw.AebanoError, match=cause):
            aw.Classifier.from_pretrained(tmp_path)

    model = hf.AutoModelForAudioClassification.from_pretrained(networks.ast(tmp_path))
    hf.ASTModel(model.config).save_pretrained(tmp_path)
    refused("not a trained classifier")
    with pytest.raises(aw.AebanoError, match="from_pretrained"):
        aw.Classifier.from_file(tmp_path / "model.safetensors", sr=SR)

    (tmp_path / "model.safetensors").unlink()
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    refused("Pickled weights")

    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"AutoConfig": "own.Config", "AutoModelForAudioClassification": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": own}))
    refused("own code")
    assert not (tmp_path / "ran").exists()
