"""Fetching an encoder, from a stand-in for the hub on this machine."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file, save

from coco.errors import UsageError
from coco.store import encoders
from coco.store.encoders import TENSORS, encoder_files
from coco.store.hub import Pinned
from coco.store.tensors import mapped

PINNED = Pinned("someone/encoder", "0" * 40)
NAMES = ["lm_head.bias", "roberta.embeddings.words", *(f"roberta.encoder.layer.{n}.weight" for n in range(12))]
WEIGHTS = {name: np.random.default_rng(seed).random((50, 20), np.float32) for seed, name in enumerate(NAMES)}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        name, hub = self.path.rpartition("/")[2], self.server
        whole = body = hub.files.get(name, b"")
        status = 200 if name in hub.files and hub.sent < hub.allowance else 404
        if status == 200 and hub.ranges and (span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")):
            status, body = 206, whole[int(span[1]) : int(span[2]) + 1]
        self.send_response(status)
        tag = hashlib.sha256(whole).hexdigest()
        for header, value in {"Content-Length": len(body), "ETag": tag, "X-Repo-Commit": PINNED.revision}.items():
            self.send_header(header, str(value))
        self.end_headers()
        if self.command == "GET":
            hub.sent += len(body)
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        config = json.dumps({"model_type": "roberta", "num_hidden_layers": 12}).encode()
        server.files = {"config.json": config, "tokenizer.json": b"{}", TENSORS: save(WEIGHTS)}
        server.sent, server.allowance, server.ranges = 0, float("inf"), True
        address = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(encoders, "PIECE_BYTES", 3000)
        monkeypatch.setenv("COCO_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def fetched(layers):
    """The names of the tensors, which must be the hub's in both readers."""
    with encoder_files(PINNED, layers) as folder:
        for tensors in (mapped(folder / TENSORS), load_file(folder / TENSORS)):
            assert all(np.array_equal(tensor, WEIGHTS[name]) for name, tensor in tensors.items())
        return set(tensors)


def test_only_the_layers_in_use_are_fetched_and_only_once(hub):
    assert fetched(3) == set(NAMES[1:5])
    sent = hub.sent
    assert sent < len(hub.files[TENSORS]) / 3
    assert fetched(3) == set(NAMES[1:5])
    assert hub.sent == sent


@pytest.mark.parametrize(("layers", "ranges"), [(3, False), (12, True), (None, True)])
def test_otherwise_the_whole_goes_into_the_hubs_cache(hub, layers, ranges):
    hub.ranges = ranges
    assert fetched(layers) == set(NAMES)
    sent = hub.sent
    assert fetched(2) == set(NAMES)
    assert hub.sent == sent


def test_a_download_that_breaks_off_is_told_and_not_kept(hub):
    hub.allowance = 8000
    with pytest.raises(UsageError, match=r"cannot load someone/encoder: .*-m fast"):
        fetched(3)
    hub.allowance = float("inf")
    assert fetched(3) == set(NAMES[1:5])


@pytest.mark.parametrize("change", [{"config.json": b'{"model_type": "gpt2"}'}, {"tokenizer.json": None}])
def test_another_kind_of_model_is_left_alone(hub, change):
    hub.files = {name: content for name, content in (hub.files | change).items() if content}
    with encoder_files(PINNED, 3) as folder:
        assert folder is None
    assert hub.sent < 100
