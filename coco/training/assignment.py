"""What a method is asked to learn."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coco.training.data import TrainingData
from coco.training.settings import Settings


@dataclass
class Assignment:
    corpus: TrainingData
    settings: Settings  # fitting puts here what it really used, for the model folder
    workshop: Path  # a folder for the state of an unfinished run
    resume: bool
    report: Callable[[dict[str, Any]], None]  # takes the figures of each epoch
    progress: bool
