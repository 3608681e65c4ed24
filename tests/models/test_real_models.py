"""Published models score as their makers' own code does."""

import numpy as np
import pytest
import real_models
import soundfile
from real_models import BAT, BIRDNET, JUNCO, find
from scipy.special import expit

import aebano_widgets as aw


def test_birdnet_matches_litert_called_directly(shared):
    from ai_edge_litert.interpreter import Interpreter

    path = shared / "field/junco.flac"
    e = aw.explain(path, real_models.birdnet(), method="time_bands", k=2)

    model = Interpreter(str(find(BIRDNET)))
    model.allocate_tensors()
    theirs = []
    for window in soundfile.read(path, dtype="float32")[0].reshape(3, 1, -1):
        model.set_tensor(model.get_input_details()[0]["index"], window)
        model.invoke()
        theirs.append(expit(model.get_tensor(model.get_output_details()[0]["index"])[0]))
    np.testing.assert_allclose(e.probabilities, theirs, atol=1e-5)
    assert e.label == JUNCO
    assert e.clip_probabilities[e.coi] == pytest.approx(0.92, abs=0.005)


def test_birdnet_finds_its_species_or_says_what_it_lacks(tmp_path):
    (path := tmp_path / "birds.tflite").symlink_to(find(BIRDNET))
    with pytest.raises(aw.AebanoError, match="labels="):
        aw.classifiers.birdnet(path)
    lines = [f"Genus {n}_Ammer {max(n, 1)}" for n in range(6522)]
    (tmp_path / "birds_Labels.txt").write_bytes(("\r\n".join(lines) + "\r\n").encode("utf-8-sig"))
    (tmp_path / "frogs_Labels.txt").write_text("Rana_Frog")
    labels = aw.classifiers.birdnet(path).labels
    assert labels[:3] == ["Ammer 1 (Genus 0)", "Ammer 1 (Genus 1)", "Ammer 2"]
    with pytest.raises(aw.AebanoError, match="model of sound"):
        aw.classifiers.birdnet(next(find(BIRDNET).parent.glob("*MData*.tflite")))


def test_batdetect2_names_the_bat(shared):
    p = real_models.batdetect2().predict(shared / "field/horseshoe_bat.wav")
    assert (p.idxmax(), round(p.max(), 2)) == (BAT, 0.76)


def test_the_wake_word_is_heard_wherever_it_is(shared):
    word, sr = soundfile.read(shared / "field/hey_mycroft.wav", dtype="float32")
    classifier = real_models.openwakeword()
    for before in (0, 5_000, 37_000):
        assert classifier.predict(np.pad(word, (before, 3000)), sr)["hey mycroft"] > 0.9
    assert classifier.predict(word[::-1], sr)["hey mycroft"] < 0.1


def test_silero_matches_its_own_wrapper(shared, monkeypatch):
    torch = pytest.importorskip("torch", reason="needs PyTorch: pip install torch")
    word, sr = soundfile.read(shared / "field/hey_mycroft.wav", dtype="float32")
    monkeypatch.syspath_prepend(find("silero_vad"))
    from utils_vad import OnnxWrapper

    theirs = OnnxWrapper(str(find(real_models.SILERO))).audio_forward(torch.tensor(word), sr)
    classifier = real_models.silero()
    np.testing.assert_allclose(classifier.model(word[None])[..., 0], theirs, atol=1e-5)
    assert classifier.predict(word, sr)["speech"] == pytest.approx(float(theirs.max()))
    assert classifier.predict(shared / "field/junco.flac")["speech"] < 0.1
