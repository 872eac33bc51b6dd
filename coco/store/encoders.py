"""The files of a pretrained encoder of BERT's build. Of one on the hub, only the layers that are used are fetched."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from coco.errors import UsageError
from coco.store.cache import cached, entry_of, is_made
from coco.store.hub import Pinned
from coco.store.tensors import Header, read_header, written_header

CONFIG, TOKENIZER, TENSORS = "config.json", "tokenizer.json", "model.safetensors"
_TOKENIZER_SETTINGS = "tokenizer_config.json"
MODEL_TYPES = ("bert", "camembert", "distilbert", "roberta", "xlm-roberta")
WITHOUT_DOWNLOAD = "To score without a download, use -m fast."
# The most that a broken connection loses.
PIECE_BYTES = 16 * 2**20
_LAYER = re.compile(r"\.layer\.(\d+)\.")
_WORD_GUESSER = re.compile(r"lm_head\.|cls\.|vocab_")


@contextmanager
def encoder_files(pinned: Pinned, layers: int | None) -> Iterator[Path | None]:
    """A folder with at least the first `layers`, or with None all. Open or map its files within the block.

    It gives None for any other kind of model, which is left to transformers. Only the first call needs the network.
    """
    entry = entry_of("encoders", (pinned.name, pinned.revision, layers))
    folder = _snapshot(pinned) if pinned.revision else Path(pinned.name)
    if pinned.revision and not _is_complete(folder) and (is_made(entry) or _needs_parts(pinned, layers)):
        with cached(entry, partial(_fetch_parts, pinned, layers or 0)) as parts:
            yield parts
    else:
        yield folder if _is_complete(folder) else None


def _snapshot(pinned: Pinned) -> Path:
    """Its place in the hub's own cache. The library's function for that takes long to import."""
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, f"models--{pinned.name.replace('/', '--')}", "snapshots", str(pinned.revision))


def _is_known(config: bytes) -> bool:
    return json.loads(config).get("model_type") in MODEL_TYPES


def _is_complete(folder: Path) -> bool:
    present = all((folder / name).is_file() for name in (CONFIG, TOKENIZER, TENSORS))
    return present and _is_known((folder / CONFIG).read_bytes())


@contextmanager
def _downloading(pinned: Pinned) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's HTTP client differs between its versions, and so do that client's errors
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise UsageError(f"cannot load {pinned.name}: {cause}. {WITHOUT_DOWNLOAD}") from error


def _needs_parts(pinned: Pinned, layers: int | None) -> bool:
    """Where fetching parts saves nothing or the server sends none, the files go whole into the hub's own cache."""
    from huggingface_hub import hf_hub_download

    if any(file.suffix in (".safetensors", ".bin") for file in _snapshot(pinned).glob("*")):
        return False
    with _downloading(pinned):
        config = _get(pinned, CONFIG)
        statuses = {_status(pinned, name) for name in (TOKENIZER, TENSORS)}
        if not _is_known(config) or 404 in statuses:
            return False
        depth = json.loads(config).get("num_hidden_layers") or json.loads(config)["n_layers"]
        if statuses == {206} and layers and layers < depth:
            return True
        for name in (CONFIG, TOKENIZER, _TOKENIZER_SETTINGS, TENSORS):
            if _status(pinned, name) != 404:
                hf_hub_download(pinned.name, name, revision=pinned.revision)
    return False


def _request(pinned: Pinned, name: str, span: tuple[int, int] | None) -> dict:
    from huggingface_hub import constants, hf_hub_url
    from huggingface_hub.utils import build_hf_headers

    part = {"Range": f"bytes={span[0]}-{span[1] - 1}", "Accept-Encoding": "identity"} if span else {}
    return {
        "method": "GET",
        "url": hf_hub_url(pinned.name, name, revision=pinned.revision),
        "headers": build_hf_headers() | part,
        "follow_redirects": True,
        "timeout": constants.HF_HUB_DOWNLOAD_TIMEOUT,
    }


def _status(pinned: Pinned, name: str) -> int:
    """206 if the file can be had in parts. Nothing of it is read."""
    from huggingface_hub import get_session

    with get_session().stream(**_request(pinned, name, (0, 1))) as response:
        return response.status_code


def _get(pinned: Pinned, name: str, span: tuple[int, int] | None = None) -> bytes:
    from huggingface_hub.utils import hf_raise_for_status, http_backoff

    # Without a network, the first request should fail at once. Once the weights are under way, patience pays.
    response = http_backoff(**_request(pinned, name, span), max_retries=5 if span else 0)
    hf_raise_for_status(response)
    if span and len(response.content) != span[1] - span[0]:
        raise OSError(f"the server sent another part of {name} than was asked for")
    return response.content


def _fetch_parts(pinned: Pinned, layers: int, target: Path) -> None:
    with _downloading(pinned):
        for name in (CONFIG, TOKENIZER, _TOKENIZER_SETTINGS):
            if _status(pinned, name) != 404:
                (target / name).write_bytes(_get(pinned, name))
        header, origin = read_header(lambda start, end: _get(pinned, TENSORS, (start, end)))
        kept, spans = _used_part(header, layers)
        with (target / TENSORS).open("wb") as file:
            file.write(written_header(kept))
            for start, end in spans:
                for at in range(start, end, PIECE_BYTES):
                    file.write(_get(pinned, TENSORS, (origin + at, origin + min(at + PIECE_BYTES, end))))


def _used_part(header: Header, layers: int) -> tuple[Header, list[list[int]]]:
    """The header of a file with only the tensors that are used, and the spans of the old file that hold them."""
    kept: Header = {}
    spans: list[list[int]] = []
    size = 0
    for name, tensor in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        if _WORD_GUESSER.match(name) or ((layer := _LAYER.search(name)) and int(layer[1]) >= layers):
            continue
        start, end = tensor["data_offsets"]
        kept[name] = tensor | {"data_offsets": [size, size := size + end - start]}
        if spans and spans[-1][1] == start:
            spans[-1][1] = end
        else:
            spans.append([start, end])
    return kept, spans
