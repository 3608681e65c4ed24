"""Explain a real waveform model: Whisper tiny, asked which language it hears.

The clip is 4 s of faint noise with an English sentence from espeak-ng in its second half, so the
support for English belongs there. Needs `pip install torch transformers` and espeak-ng on PATH.
"""

import subprocess
import time

import numpy as np
import torch
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

import aebano_widgets as aw
from aebano_widgets.audio.recording import open_recording

NAME, SR = "openai/whisper-tiny", 16_000

extractor = WhisperFeatureExtractor.from_pretrained(NAME)
model = WhisperForConditionalGeneration.from_pretrained(NAME).eval()
languages = model.generation_config.lang_to_id


@torch.no_grad()
def language_logits(batch):
    features = extractor(list(batch), sampling_rate=SR, return_tensors="pt").input_features
    start = torch.full((len(batch), 1), model.config.decoder_start_token_id)
    return model(features, decoder_input_ids=start).logits[:, 0, list(languages.values())]


classifier = aw.Classifier.from_waveform(
    language_logits,
    sr=SR,
    window_s=None,
    labels=[token.strip("<|>") for token in languages],
    activation="softmax",
)
speak = ["espeak-ng", "--stdout", "The weather is lovely this morning"]
clip = 0.002 * np.random.default_rng(0).standard_normal(4 * SR)
clip[2 * SR :] += open_recording(subprocess.check_output(speak), SR).read(0, 2 * SR)

began = time.perf_counter()
e = aw.explain(clip, classifier, sr=SR, method="time_bands", k=4)
print(e, f"in {time.perf_counter() - began:.1f} s")
print(e.to_frame()[["start_s", "end_s", "p_original", "p_perturbed", "npir", "log_odds_drop"]])
