"""`-m hf:NAME`: a model folder in all but its files, for a classifier on the Hugging Face hub."""

import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Self

from coco.errors import UsageError
from coco.hub import Pinned, load_config, untrained_classifier
from coco.labels import HUMAN, MACHINE
from coco.scoring.folder import AS_IT_CAME, ENCODER, ModelFolder

_HUMAN_LABEL = re.compile(r"(humans?|real)([-_ ]?(written|generated|produced|text))?")
_MACHINE_LABEL = re.compile(r"(machine|fake|ai|llm|chatgpt|gpt|generated|synthetic)([-_ ]?(written|generated|text))?")
_NO_CLASSIFIER = re.compile(r"\w+(Model|LM|ForPreTraining|ForConditionalGeneration)")


class HubFolder(ModelFolder):
    @classmethod
    def of_name(cls, name: str, human_class: str | None) -> Self:
        config, revision = load_config(name)
        # Such a model has made-up labels. Asking which of them is human would mislead.
        if all(_NO_CLASSIFIER.fullmatch(each) for each in config.architectures or [""]) and not human_class:
            raise untrained_classifier(name)
        labels = ["0", "1"] if config.num_labels == 1 else [str(config.id2label[n]) for n in range(config.num_labels)]
        pinned = Pinned(name if revision else str(Path(name).absolute()), revision)
        saved = {"classifier": asdict(pinned), "human_label": human_label(name, labels, human_class)}
        return cls(Path(pinned.name), Path(name).name, "hf", [HUMAN, MACHINE], saved, {}, normalising=AS_IT_CAME)

    def _weight_files(self) -> list[Path]:
        """On the hub, the revision stands for them."""
        return [] if self.saved["classifier"]["revision"] else super()._weight_files()

    def copy_to(self, target: Path) -> ModelFolder:
        target.mkdir(parents=True)
        carried = Pinned(**self.saved["classifier"]).carried(target, ENCODER)
        replace(self, path=target, saved=self.saved | {"classifier": asdict(carried)}).write()
        return ModelFolder.open(target)


def human_label(name: str, labels: list[str], given: str | None) -> int:
    """Which output means human. Only a name that says so decides, never a place: conventions differ."""
    folded, listed = [label.casefold() for label in labels], ", ".join(labels)
    if given is not None:
        for names in (folded, [str(number) for number in range(len(labels))]):
            if given.casefold() in names:
                return names.index(given.casefold())
        raise UsageError(f"{name} has no class {given!r}; it has {listed}.")
    humans = [number for number, label in enumerate(folded) if _HUMAN_LABEL.fullmatch(label)]
    if not humans and len(labels) == 2:
        humans = [1 - number for number, label in enumerate(folded) if _MACHINE_LABEL.fullmatch(label)]
    if len(humans) != 1:
        raise UsageError(f"the classes of {name} ({listed}) do not tell which is human. Name it with --human-class.")
    return humans[0]
