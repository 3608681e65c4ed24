import hashlib
from http.server import BaseHTTPRequestHandler

import numpy as np
import pytest

import aebano_widgets as aw
from aebano_widgets.models.backends.keras.framework import keras
from aebano_widgets.models.zoo import yamnet as module


@pytest.mark.parametrize(
    ("sound", "label"),
    [
        (np.zeros(48_000), "Silence"),
        (np.random.default_rng(0).uniform(-1, 1, 48_000), "White noise"),
        (np.sin(2 * np.pi * 440 * np.arange(48_000) / 16_000), "Sine wave"),
    ],
)
def test_upstreams_checks(yamnet, sound, label):
    assert label in yamnet.predict(sound, 16_000).nlargest(10)


def test_it_is_the_same_function_as_the_ready_made_model(yamnet, shared, esc10_clips):
    ready = keras.saving.load_model(shared / "yamnet/yamnet.keras")
    clip = yamnet.open(esc10_clips["rooster"])
    expected = ready.predict(np.stack([clip.patch(i).cells for i in range(6)]), verbose=0)
    assert yamnet.check(esc10_clips["rooster"], expected).difference < 1e-5
    layers = yamnet.inside.names(96)
    assert layers == [f"layer{n}.pointwise_conv" for n in (4, 5, 6)]


def test_a_wrong_file_is_named(tmp_path):
    (tmp_path / "other.h5").write_text("no")
    for name, cause in (("other.h5", "is not YAMNet's"), ("gone.h5", "does not exist")):
        with pytest.raises(aw.AebanoError, match=cause):
            aw.classifiers.yamnet(tmp_path / name)


@pytest.fixture
def server(serve, shared, tmp_path, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            data = (shared / "yamnet" / self.path[1:]).read_bytes()
            self.server.asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(self.server.tamper(data))

    server = serve(Handler)
    server.asked, server.tamper = [], lambda data: data
    checksum = hashlib.sha256((shared / "yamnet/yamnet.h5").read_bytes()).hexdigest()
    monkeypatch.setattr(module, "WEIGHTS_URL", f"{server.address}/yamnet.h5")
    monkeypatch.setattr(module, "WEIGHTS_SHA256", checksum)
    monkeypatch.setattr(module, "CLASS_MAP_URL", f"{server.address}/{module.CLASS_MAP}")
    monkeypatch.setenv("AEBANO_CACHE", str(tmp_path))
    return server


def test_a_broken_download_leaves_nothing_and_a_good_one_happens_once(server, tmp_path, capsys):
    for tamper, cause in (
        (lambda d: d[:9999], "Could not download"),
        (lambda d: d[::-1], "checksum"),
    ):
        server.tamper = tamper
        with pytest.raises(aw.AebanoError, match=cause):
            aw.classifiers.yamnet()
        assert not list(tmp_path.iterdir())
    server.asked, server.tamper = [], lambda data: data
    for _ in range(2):
        assert len(aw.classifiers.yamnet().labels) == 521
    assert server.asked == ["/yamnet.h5", "/yamnet_class_map.csv"]
    assert "100%" in capsys.readouterr().err


def test_offline_the_error_says_where_to_put_the_file(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(aw.AebanoError, match=f"put it at {tmp_path / 'yamnet.h5'}"):
        aw.classifiers.yamnet()
