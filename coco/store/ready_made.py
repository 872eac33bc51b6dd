"""Someone else's classifier on the Hugging Face hub, and which of its outputs means human."""

import re
from pathlib import Path

from coco.errors import UsageError
from coco.store.hub import Pinned, read_config, untrained_classifier

_HUMAN_LABEL = re.compile(r"(humans?|real)([-_ ]?(written|generated|produced|text))?")
_MACHINE_LABEL = re.compile(r"(machine|fake|ai|llm|chatgpt|gpt|generated|synthetic)([-_ ]?(written|generated|text))?")
_NO_CLASSIFIER = re.compile(r"\w+(Model|LM|ForPreTraining|ForConditionalGeneration)")


def ready_made_classifier(name: str, human_class: str | None) -> tuple[Pinned, int]:
    config, revision = read_config(name)
    # Such a model has made-up labels. Asking which of them is human would mislead.
    if all(_NO_CLASSIFIER.fullmatch(each) for each in config.get("architectures") or [""]) and not human_class:
        raise untrained_classifier(name)
    names = config.get("id2label") or {str(n): f"LABEL_{n}" for n in range(config.get("num_labels", 2))}
    labels = ["0", "1"] if len(names) == 1 else [str(names[number]) for number in sorted(names, key=int)]
    return Pinned(name if revision else str(Path(name).absolute()), revision), human_label(name, labels, human_class)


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
