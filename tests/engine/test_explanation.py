import dataclasses
import json
from pathlib import Path

import numpy as np
import planted
import pytest
from planted import SR, Counted, assert_same, every_feature, hiss

import aebano_widgets as aw
from aebano_widgets.audio.frontends import STFT, LibrosaMel


@pytest.fixture(scope="module")
def e():
    options = {"sr": SR, "perturbation": "noise", "start": 1, "k": {1: 4}}
    return aw.explain(hiss(50_000), Counted().classifier(), **options)


def loudness(x):
    return planted.sigmoid(x.mean((1, 2)) / 30)


def test_the_table_describes_the_maps(e):
    for row in e.to_frame().itertuples():
        mask = e.mask([(row.patch, row.feature)])
        assert (e.heatmap[mask] == row.npir).all()
        assert not (mask & ~e.box(row.start_s, row.end_s, row.low_hz, row.high_hz)).any()
    assert e.relevance is e.heatmap


def test_a_selection_sounds_as_the_sum_of_its_parts(e):
    only, changed = np.zeros(50_000), np.zeros(50_000)
    for patch, feature in (selection := [(1, 1), (1, 3), (3, 1)]):
        first, stems, differences = e.parts(patch)
        only[first : first + stems.shape[1]] += stems[feature - 1]
        changed[first : first + stems.shape[1]] += differences[feature - 1]
    np.testing.assert_allclose(e.audio(selection), only[15_360:], atol=1e-6)
    np.testing.assert_allclose(
        e.audio(selection, "perturbed"), e.sound + changed[15_360:], atol=1e-6
    )


def test_a_stem_is_the_sound_in_its_cells():
    low, high = (np.sin(2 * np.pi * hz * np.arange(15_600) / SR) / 3 for hz in (400, 5000))
    e = aw.explain(low + high, planted.listener(), sr=SR, method="frequency_bands", k=2)
    np.testing.assert_allclose(e.audio([(0, 2)])[400:-400], high[400:-400], atol=1e-3)
    muted = e.audio([(0, 2)], "perturbed")
    np.testing.assert_allclose(muted[400:-400], (low + high * 10**-1.5)[400:-400], atol=1e-3)


@pytest.mark.parametrize(
    "frontend",
    [
        LibrosaMel(sr=22_050, frames=20, ref=np.max),
        LibrosaMel(sr=SR, frames=None, n_fft=400, n_mels=20),
        STFT(sr=SR, frames=25, n_fft=1024, center=False, window="boxcar"),
    ],
)
def test_stems_sum_to_the_clip_for_any_front_end(frontend):
    y = hiss(20_011)
    e = aw.explain(y, aw.Classifier(loudness, frontend=frontend), sr=frontend.sr, max_features=3)
    np.testing.assert_allclose(sum(e.audio([f]) for f in every_feature(e)), y, atol=1e-6)


def test_a_whole_window_step_is_redone_after_perturbing():
    frontend = LibrosaMel(sr=SR, frames=None, n_mels=32, ref=np.max, top_db=40)
    y = hiss(16_000) + np.sin(2 * np.pi * 300 * np.arange(16_000) / SR)
    e = aw.explain(y, aw.Classifier(loudness, frontend=frontend), sr=SR, method=1, k=2)
    power = 10 ** (dataclasses.replace(frontend, ref=1.0, top_db=None).spectrogram(y) / 10)
    power[:16] /= 1000
    expected = np.maximum(10 * np.log10(power / power.max()), -40)
    np.testing.assert_allclose(e.perturbed_spectrogram([(0, 1)]), expected, atol=1e-3)


def test_muted_audio_analysed_again_is_what_was_scored(esc10_clips):
    inside, outside = [], []
    for path in esc10_clips.values():
        e = aw.explain(path, method="spectrogram", perturbation="mute")
        for feature in [f for f in every_feature(e) if f[0] == 0]:
            heard = e.frontend.spectrogram(e.audio([feature], "perturbed")[:15_600])
            gap = np.abs(heard - e.perturbed_spectrogram([feature])[:, :96]) * 20 / np.log(10)
            mask = e.mask([feature])[:, :96]
            if not mask.all():
                inside.append(np.median(gap[mask]))
                outside.append(np.median(gap[~mask]))
    assert np.median(inside) < 2
    assert np.median(outside) < 0.3


@pytest.mark.parametrize(
    ("features", "mode", "cause"),
    [
        ([(0, 1)], "only", "from 1 to 3"),
        ([(1, 5)], "only", "feature of patch 1"),
        ((1, 2), "only", "pairs"),
        ("ab", "only", "pairs"),
        (np.ones((3, 3), bool), "only", "bands, frames"),
        ([(1, 1)], "alone", "Unknown mode"),
    ],
)
def test_a_bad_selection_names_the_cause(e, features, mode, cause):
    with pytest.raises(aw.AebanoError, match=cause):
        e.audio(features, mode)


def test_saving_keeps_everything(e, tmp_path):
    e.save(tmp_path / "no suffix")
    loaded = aw.Explanation.load(tmp_path / "no suffix")
    assert_same(loaded, e)
    for name in ("settings", "labels", "frontend", "notes", "name", "mean_npirp"):
        assert getattr(loaded, name) == getattr(e, name)
    assert [r.spreads for r in loaded.results] == [r.spreads for r in e.results]
    np.testing.assert_array_equal(loaded.probabilities, e.probabilities)
    np.testing.assert_array_equal(*(x.audio([(1, 2)], "perturbed") for x in (loaded, e)))


def test_a_failed_save_leaves_the_earlier_file(e, tmp_path, monkeypatch):
    e.save(tmp_path / "x.npz")

    def full_disk(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez_compressed", full_disk)
    with pytest.raises(aw.AebanoError, match="No space"):
        e.save(tmp_path / "x.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["x.npz"]
    assert_same(aw.Explanation.load(tmp_path / "x.npz"), e)


def test_files_that_cannot_be_loaded_say_why(e, tmp_path):
    e.save(tmp_path / "x.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "x.npz").read_bytes()[:5000])
    np.savez(tmp_path / "pickle.npz", manifest=np.array([{}], object))
    np.savez(tmp_path / "later.npz", manifest=np.bytes_(json.dumps({"format": 99})))
    causes = {"cut": "damaged", "pickle": "not a saved", "later": "Upgrade", "gone": "No such"}
    for name, cause in causes.items():
        with pytest.raises(aw.AebanoError, match=cause):
            aw.Explanation.load(tmp_path / f"{name}.npz")


def test_a_page_is_returned_or_written_and_has_its_limits(e, tmp_path, monkeypatch):
    named = dataclasses.replace(e, name="鶏 \udce9.wav")
    assert named.to_html(tmp_path / "page.html") is None
    assert (tmp_path / "page.html").read_text() == named.to_html()
    assert "&#40335;" in named.to_html()
    for limit, cause in ("_MOST_STORED", "many features"), ("_MOST_SAMPLES", "minutes"):
        monkeypatch.setattr(f"aebano_widgets.view.export.{limit}", 20_000)
        with pytest.raises(aw.AebanoError, match=cause):
            e.to_html(tmp_path / "refused.html")
    assert not (tmp_path / "refused.html").exists()


def test_format_1_opens():
    e = aw.Explanation.load(Path(__file__).parents[1] / "fixtures/explanation-1.npz")
    assert (e.label, e.method, e.perturbation) == ("burst", "time_bands", "mute")
    assert list(e.to_frame().npir > 0) == [True, True, False, False]
    assert e.spectrogram.shape == (64, 96)
    np.testing.assert_allclose(e.audio(every_feature(e)), planted.burst(6000), atol=1e-6)


def test_format_2_opens():
    e = aw.Explanation.load(Path(__file__).parents[1] / "fixtures/explanation-2.npz")
    assert (e.label, e.method, e.perturbation, e.supporting) == ("burst", "sounds", "remove", [1])
    assert e.sounds.kind[1] == "event"
    np.testing.assert_allclose(e.audio(e.sounds.index), planted.burst(6000), atol=1e-6)
    heard = planted.listener().predict(e.audio([1], "perturbed"), SR)["burst"]
    assert e.sounds.p_without[1] == pytest.approx(heard, rel=1e-4)


def test_any_damaged_byte_is_a_clear_error_or_no_harm(e, tmp_path):
    e.save(path := tmp_path / "x.npz")
    whole = path.read_bytes()
    for at in [*range(0, 60, 2), *range(len(whole) - 200, len(whole), 3)]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x5A]) + whole[at + 1 :])
        try:
            loaded = aw.Explanation.load(path)
        except aw.AebanoError as error:
            loaded = error
        assert "damaged" in str(loaded) or np.array_equal(loaded.heatmap, e.heatmap)
