"""Someone else's classifier on the Hugging Face hub, and which of its outputs means human."""

import re
from pathlib import Path
from typing import Any

from coco.errors import UsageError
from coco.store.hub import Pinned, read_config, untrained_classifier

_HUMAN_LABEL = re.compile(r"(humans?|real)([-_ ]?(written|generated|produced|text))?")
_MACHINE_LABEL = re.compile(r"(machine|fake|ai|llm|chatgpt|gpt|generated|synthetic)([-_ ]?(written|generated|text))?")
_NO_CLASSIFIER = re.compile(r"\w+(Model|LM|ForPreTraining|ForConditionalGeneration)")
# Detectors whose outputs have no telling names, with the one that their makers' own code reads as human.
_KNOWN_HUMAN_OUTPUTS = {"trustsafeai/radar-vicuna-7b": 1, "yaful/mage": 1}


def is_mean_pooled(config: dict[str, Any]) -> bool:
    """desklib's layout: an encoder, the mean of its states, and one output, which is the log odds of machine."""
    return config.get("architectures") == ["DesklibAIDetectionModel"]


def ready_made_classifier(name: str, human_class: str | None) -> tuple[Pinned, int]:
    config, revision = read_config(name)
    known = 0 if is_mean_pooled(config) else _KNOWN_HUMAN_OUTPUTS.get(name.casefold())
    headless = all(_NO_CLASSIFIER.fullmatch(each) for each in config.get("architectures") or [""])
    # Such a model has made-up labels. Asking which of them is human would mislead.
    if headless and known is None and not human_class:
        raise untrained_classifier(name)
    names = config.get("id2label") or {str(n): f"LABEL_{n}" for n in range(config.get("num_labels", 2))}
    labels = ["0", "1"] if len(names) == 1 else [str(names[number]) for number in sorted(names, key=int)]
    human = known if known is not None and human_class is None else human_label(name, labels, human_class)
    if known not in (None, human):
        raise UsageError(f"by its makers' word, class {known} of {name} is the human one. Leave out --human-class.")
    return Pinned(name if revision else str(Path(name).absolute()), revision), human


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
        raise UsageError(
            f"the classes of {name} ({listed}) do not tell which is human. Find that in its model card, since a wrong "
            "guess reverses every score, and name it with --human-class."
        )
    return humans[0]
