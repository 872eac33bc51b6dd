"""The model folder: `coco.json` and weights in safetensors. Nothing in it is ever run as code."""

import hashlib
import json
import shutil
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from coco.errors import UsageError
from coco.labels import HUB_PREFIX, HUMAN, MACHINE, RULES
from coco.store.cache import file_digest
from coco.store.hub import Pinned
from coco.store.ready_made import ready_made_classifier
from coco.text import normalise

FORMAT_VERSION = 2
DESCRIPTION, WEIGHTS, ENCODER, BLEND = "coco.json", "weights.safetensors", "encoder", "blend"
RECOGNISER, SEEN = f"{ENCODER}/recogniser", "seen.npy"
_PARTS = (DESCRIPTION, WEIGHTS, ENCODER, BLEND, SEEN)
# What each format's id is a hash of. Stored results name their model by it, so a released list never changes.
_RESULTS_1 = ("method", "classes", "saved", "normalising", "blend_share", "scaling", "calibration", "uncertain_when")
_IDENTIFYING = {1: ("format", *_RESULTS_1, "attribution"), 2: ("format", *_RESULTS_1, "attribution", "cleared_below")}
CASCADE = "cascade"  # `default`, with the fields of cascade.json in place of its own
BUNDLED = ("default", "fast", CASCADE)
# In place of a version of normalising: the model reads texts without any.
AS_IT_CAME = 0


@dataclass
class ModelFolder:
    path: Path
    name: str
    method: str
    classes: list[str]  # `human`, if there is one, comes first
    saved: dict[str, Any]  # the method's own settings
    training: dict[str, Any]
    normalising: int = normalise.VERSION
    blend_share: float = 0.0  # of the logits, from the model in the subfolder `blend`
    scaling: list[dict[str, float]] = field(default_factory=list)
    calibration: dict[str, Any] | None = None
    uncertain_when: list[str] = field(default_factory=list)  # warnings
    attribution: dict[str, Any] | None = None
    reference: list[dict[str, Any]] | None = None  # scores of `valid`, by label and source, for coco-estimate
    cleared_below: float | None = None  # in a cascade: a text that `blend` scores lower is not read again
    format: int = FORMAT_VERSION

    @classmethod
    def open(cls, model: str | Path, human_class: str | None = None) -> "ModelFolder":
        """The bundled names always mean those models; a folder of such a name is `./default`."""
        if isinstance(model, str) and model.startswith(HUB_PREFIX):
            pinned, human = ready_made_classifier(model.removeprefix(HUB_PREFIX), human_class)
            saved = {"classifier": asdict(pinned), "human_label": human}
            name = Path(model.removeprefix(HUB_PREFIX)).name
            return HubFolder(Path(pinned.name), name, "hf", [HUMAN, MACHINE], saved, {}, AS_IT_CAME, format=1)
        if human_class is not None:
            raise UsageError(f"--human-class is for a classifier from the hub, as in -m {HUB_PREFIX}NAME.")
        bundled = Path(__file__).parents[1] / "bundled" / ("default" if model == CASCADE else model)
        path = bundled if model in BUNDLED else Path(model).absolute()
        if not (path / DESCRIPTION).is_file():
            raise UsageError(
                f"{model} is not a model: it has no {DESCRIPTION}. Give {', '.join(BUNDLED)}, "
                f"a folder that coco-train or coco-calibrate made, or {HUB_PREFIX}NAME."
            )
        try:
            content = json.loads((path / DESCRIPTION).read_bytes())
            if model == CASCADE:
                content |= json.loads(path.with_name("cascade.json").read_bytes())
            if content["format"] > FORMAT_VERSION or content["normalising"] > normalise.VERSION:
                raise UsageError(f"{model} was made by a later version of coco. Upgrade coco-detect.")
            return cls(path=path, **content)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise damaged(path, error) from error

    def normalise(self, text: str, whole: bool = False) -> "normalise.Normalised":
        return normalise.normalise(text, self.normalising or 1, whole=whole)

    def write(self) -> None:
        self.format = FORMAT_VERSION
        content = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "path"}
        (self.path / DESCRIPTION).write_text(_as_json(content), encoding="utf-8")

    def identity(self) -> str:
        """The name, and a hash of the weights and of every setting that bears on a result."""
        bearing = {name: getattr(self, name) for name in _IDENTIFYING[self.format]}
        digest = hashlib.sha256(json.dumps(bearing, sort_keys=True).encode())
        for file in self._weight_files():
            digest.update(file_digest(file))
        return f"{self.name}-{digest.hexdigest()[:8]}"

    def copy_to(self, target: Path) -> "ModelFolder":
        target.mkdir(parents=True)
        for name in _PARTS:
            if (self.path / name).is_dir():
                shutil.copytree(self.path / name, target / name, copy_function=shutil.copyfile)
            elif (self.path / name).exists():
                shutil.copyfile(self.path / name, target / name)
        return replace(self, path=target)

    def _weight_files(self) -> list[Path]:
        return sorted(self.path.rglob("*.safetensors"))


class HubFolder(ModelFolder):
    """`-m hf:NAME`: a model folder in all but its files."""

    def _weight_files(self) -> list[Path]:
        """On the hub, the revision stands for them."""
        return [] if self.saved["classifier"]["revision"] else super()._weight_files()

    def copy_to(self, target: Path) -> ModelFolder:
        target.mkdir(parents=True)
        pinned = Pinned(**self.saved["classifier"]).carried(target, ENCODER)
        replace(self, path=target, saved=self.saved | {"classifier": asdict(pinned)}).write()
        return ModelFolder.open(target)


def _as_json(content: dict[str, Any]) -> str:
    """A line for each field: some hold thousands of scores."""
    return "{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(value)}" for name, value in content.items()) + "\n}\n"


def carried(tool: str, model_folder: Path, place: str) -> str:
    """The name to save for a tagger or recogniser. A folder is copied in, since its path means nothing elsewhere."""
    path = tool.removeprefix(HUB_PREFIX)
    if tool == RULES or not Path(path).is_dir():
        return tool
    shutil.copytree(path, model_folder / place, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(".*"))
    return tool.removesuffix(path) + place


def within(tool: str, model_folder: Path, place: str) -> str:
    """The name to load, for one that `carried` gave."""
    return tool.removesuffix(place) + str(model_folder / place) if tool.removeprefix(HUB_PREFIX) == place else tool


def damaged(path: Path, error: Exception) -> UsageError:
    return UsageError(f"the model in {path} is damaged ({type(error).__name__}: {error}). Copy or train it again.")


class Destination:
    """Where a new model goes. It is put together in `NAME.checkpoint/` and renamed into place when complete."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.workshop = self.path.with_name(self.path.name + ".checkpoint")

    def check(self, overwrite: bool) -> None:
        if (self.path / DESCRIPTION).exists():
            if not overwrite:
                raise UsageError(f"{self.path} already holds a model. Choose another -o, or add --overwrite.")
        elif self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise UsageError(f"{self.path} exists and is not a model folder. Choose another -o.")

    def draft(self) -> Path:
        """A path where nothing is yet."""
        self.workshop.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(self.workshop / "model", ignore_errors=True)
        return self.workshop / "model"

    def publish(self, model: ModelFolder, overwrite: bool) -> None:
        model.name = self.path.name
        model.write()
        for weights in model.path.rglob("*.safetensors"):
            shutil.copymode(model.path / DESCRIPTION, weights)  # safetensors lets only the owner read its files
        self.check(overwrite)
        if self.path.exists():
            # What the user keeps beside the old model, such as notes, stays.
            for entry in self.path.iterdir():
                if entry.name not in _PARTS:
                    (shutil.copytree if entry.is_dir() else shutil.copy2)(entry, model.path / entry.name)
            shutil.rmtree(self.workshop / "replaced", ignore_errors=True)
            self.path.rename(self.workshop / "replaced")
        model.path = model.path.rename(self.path)
        shutil.rmtree(self.workshop)
