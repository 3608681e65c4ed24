"""Audio classifiers of Hugging Face's Transformers, with their own feature extractors."""

import json
import os
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import transformers

from ...errors import ModelError
from .protocol import Output
from .pytorch.backend import PyTorch

# Attention takes quadratic time, so a model of any length is given no more than this at once.
_LONGEST_S = 30
_AUDIOSET_SIZES = (521, 527)
# Only labels that may hold at once list a class beside its own kinds.
_AUDIOSET_FAMILIES = (
    {"Speech", "Male speech, man speaking"},
    {"Music", "Musical instrument"},
    {"Animal", "Domestic animals, pets"},
)


class HuggingFace(PyTorch):
    """Takes waveforms."""

    shape = (None,)
    pads = True
    advice = ""

    def __init__(self, model: Any, extractor: Any, output: Output = None) -> None:
        super().__init__(model, output)
        self._extractor = extractor
        self._others: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self._description(), self.model.state_dict(), self.model.device)

    def options(self) -> dict[str, Any]:
        """The arguments of `Classifier.from_waveform` that the model itself tells."""
        config, extractor = self.model.config, self._extractor
        sr = extractor.sampling_rate
        samples = getattr(extractor, "n_samples", _LONGEST_S * sr)
        if isinstance(extractor, transformers.ASTFeatureExtractor):
            # Frames of 25 ms, every 10 ms.
            samples = (extractor.max_length + 2) * sr / 100
        labels = [config.id2label[index] for index in range(config.num_labels)]
        name = Path(config.name_or_path).name or config.model_type
        return {
            "sr": sr,
            "window_s": samples / sr,
            "labels": labels,
            "activation": _activation(config.problem_type, labels, name),
            "name": name,
        }

    def save(self, folder: Path) -> Path:
        path = folder / "model.safetensors"
        tensors = {
            name: t.cpu().contiguous().clone() for name, t in self.model.state_dict().items()
        }
        safetensors.torch.save_file(tensors, path, {"aebano": self._description()})
        return path

    def _description(self) -> str:
        parts = self.model.config, self._extractor
        return json.dumps([json.loads(part.to_json_string()) for part in parts], sort_keys=True)

    def _tensor(self, x: Any) -> Any:
        # Rows are of one length, so none is padded; a mask may still mark a frame that is half.
        features = self._extractor(
            list(x), sampling_rate=self._extractor.sampling_rate, return_tensors="pt"
        )
        self._others = dict(features.to(self.model.device))
        return self._others.pop(self._extractor.model_input_names[0]).to(self.model.dtype)

    def _call(self, model: Any, x: Any) -> Any:
        return model(x, **self._others, return_dict=True)


def pretrained(source: Any, revision: str | None = None) -> tuple[HuggingFace, dict[str, Any]]:
    """The backend for a pipeline, a folder or a name on the hub, and its classifier's options."""
    if isinstance(source, transformers.AudioClassificationPipeline):
        backend = HuggingFace(source.model, source.feature_extractor)
        chosen = getattr(source, "_postprocess_params", {}).get("function_to_apply")
        own = {"activation": chosen} if chosen in ("softmax", "sigmoid") else {}
        return backend, backend.options() | own
    if not isinstance(source, str | os.PathLike):
        raise ModelError(
            "from_pretrained takes a name, a folder or an audio-classification pipeline, not "
            f'{type(source).__name__}. Pass transformers.pipeline("audio-classification", '
            "model=model, feature_extractor=extractor)."
        )
    name = str(Path(source).expanduser()) if str(source).startswith("~") else os.fspath(source)
    safely = {"revision": revision, "trust_remote_code": False}
    try:
        model, report = transformers.AutoModelForAudioClassification.from_pretrained(
            name, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **safely
        )
        extractor = transformers.AutoFeatureExtractor.from_pretrained(name, **safely)
    except Exception as error:
        raise ModelError(
            f"Cannot load {name!r} as an audio classifier. It must be a folder or a name on the "
            "hub, with config.json, preprocessor_config.json and weights as safetensors. Pickled "
            "weights and a model's own code are never loaded: if you trust them, build a pipeline "
            f"and pass that. {type(error).__name__}: {str(error)[:300]}"
        ) from error
    # Transformers fills in what is missing at random. The mask's embedding is only for training.
    if missing := sorted(key for key in report["missing_keys"] if "masked_spec_embed" not in key):
        raise ModelError(
            f"{name!r} is not a trained classifier: it has no weights for {missing[0]!r}. Name a "
            "model that was fine-tuned for audio classification."
        )
    backend = HuggingFace(model, extractor)
    return backend, backend.options()


def load(path: Path) -> HuggingFace:
    """What `save` wrote."""
    with safetensors.safe_open(path, "pt") as file:
        description = (file.metadata() or {}).get("aebano")
    if description is None:
        raise ModelError(
            f"{str(path)!r} holds only weights. If it is a Hugging Face model's, pass its folder "
            "to aw.Classifier.from_pretrained; else load them into the module, and pass that."
        )
    return _rebuilt(description, safetensors.torch.load_file(path), "cpu")


def _rebuilt(description: str, weights: dict[str, Any], device: Any) -> HuggingFace:
    config, extractor = json.loads(description)
    with torch.random.fork_rng([]):
        model = transformers.AutoModelForAudioClassification.from_config(
            transformers.AutoConfig.for_model(**config), trust_remote_code=False
        )
    model.load_state_dict(weights, assign=True)
    kind = getattr(transformers, extractor["feature_extractor_type"])
    if not issubclass(kind, transformers.SequenceFeatureExtractor):
        raise TypeError(f"{kind.__name__} is no feature extractor.")
    return HuggingFace(model.to(device).eval(), kind.from_dict(extractor))


def _activation(problem: str | None, labels: list[str], name: str) -> str | None:
    """AudioSet's models are trained with sigmoids, though their configs seldom say so."""
    if problem == "regression":
        return None
    audioset = len(labels) in _AUDIOSET_SIZES or "audioset" in name.lower()
    several = problem == "multi_label_classification" or (problem is None and audioset)
    nested = any(family <= set(labels) for family in _AUDIOSET_FAMILIES)
    return "sigmoid" if several or nested or len(labels) == 1 else "softmax"
