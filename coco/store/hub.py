"""Pretrained models by hub name or folder. What is cached is used without touching the network."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from coco.errors import UsageError

Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class Pinned:
    """A model on the hub at one commit, or with no revision a folder."""

    name: str
    revision: str | None

    @staticmethod
    def of_name(name: str) -> "Pinned":
        return Pinned(name, load_config(name)[1])

    def within(self, model_folder: Path) -> Self:
        return self if self.revision else replace(self, name=str(model_folder / self.name))

    def carried(self, model_folder: Path, place: str) -> Self:
        """A folder travels with the model that needs it, since its path means nothing elsewhere."""
        if self.revision:
            return self
        (target := model_folder / place).mkdir(parents=True)
        files = [file for file in Path(self.name).iterdir() if file.is_file()]
        if not any(file.suffix == ".safetensors" for file in files):
            raise UsageError(f"{self.name} has no weights in safetensors. Save it again with save_pretrained.")
        for file in files:
            if file.suffix in (".safetensors", ".json", ".txt", ".model"):
                shutil.copyfile(file, target / file.name)
        return replace(self, name=place)


def untrained_classifier(name: str) -> UsageError:
    return UsageError(f"{name} was not trained to classify texts, or needs code of its own, which coco never runs.")


def _check_folder(name: str) -> None:
    """The libraries take a wrong path for a badly spelt hub name."""
    if not name:
        raise UsageError("a model's name is empty. Give its name on the Hugging Face hub, or its folder.")
    if name.startswith((".", "/", "~")) and not Path(name).is_dir():
        raise UsageError(f"cannot load {name}: there is no such folder.")
    if Path(name, "coco.json").is_file():
        raise UsageError(f"{name} is a model of coco's, and not of Hugging Face's. Use it as -m {name}.")


def cached_first(name: str, load: Callable[[bool], Loaded], remedy: str) -> Loaded:
    _check_folder(name)
    try:
        return load(True)
    except (OSError, ValueError):
        pass
    try:
        return load(False)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(f"cannot load {name}: {cause} {remedy}".strip()) from error


def _folder_of(name: str, revision: str | None, cached: bool) -> Path:
    from huggingface_hub import hf_hub_download

    if Path(name).is_dir():
        return Path(name)
    return Path(hf_hub_download(name, "config.json", revision=revision, local_files_only=cached)).parent


def load_pretrained(
    name: str, model_class: Any, revision: str | None = None, remedy: str = "", **model_options: Any
) -> tuple[Any, Any]:
    """Return the model, in evaluation mode, and its tokenizer. `model_class` is one of transformers' Auto classes."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    def load(cached: bool) -> tuple[Any, Any]:
        # Given a name, transformers asks the hub about adapters even when it is told to stay local.
        place = _folder_of(name, revision, cached) if cached else name
        where = {"revision": revision, "local_files_only": cached, "trust_remote_code": False}
        tokenizer = transformers.AutoTokenizer.from_pretrained(place, **where, config=model_options.get("config"))
        # With the configuration at hand but no vocabulary, transformers makes an empty tokenizer and says nothing.
        if len(tokenizer) <= 2 * len(tokenizer.all_special_ids):
            raise OSError("its tokenizer has no vocabulary.")
        return model_class.from_pretrained(place, **where, **model_options), tokenizer

    return cached_first(name, load, remedy)


def _configuration(name: str, revision: str | None, read: Callable[[Path], Loaded]) -> tuple[Loaded, str | None]:
    def load(cached: bool) -> tuple[Loaded, str | None]:
        folder = _folder_of(name, revision, cached)
        return read(folder), None if Path(name).is_dir() else folder.name

    return cached_first(name, load, "Give a model's name on the Hugging Face hub, or its folder.")


def file_of(pinned: Pinned, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    if Path(pinned.name).is_dir():
        return Path(pinned.name, file)
    return Path(hf_hub_download(pinned.name, file, revision=pinned.revision))  # at a commit, the cache comes first


def load_config(name: str, revision: str | None = None) -> tuple[Any, str | None]:
    """Return a model's configuration and the commit that it came from, which is None for a folder."""
    from transformers import AutoConfig

    return _configuration(name, revision, lambda folder: AutoConfig.from_pretrained(folder, trust_remote_code=False))


def read_config(name: str, revision: str | None = None) -> tuple[dict[str, Any], str | None]:
    """The same as it is written, without transformers and its defaults."""
    return _configuration(name, revision, lambda folder: json.loads((folder / "config.json").read_bytes()))
