"""What the neural methods share: scoring, explaining, their weights, and the way into the training loop."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file

from coco.errors import UsageError
from coco.graph.settings import GraphSettings
from coco.methods.protocol import GRADIENTS, Contributions, Outputs, Runtime, Task
from coco.network.batch import Collator
from coco.network.detector import Detector, Network
from coco.network.gradients import integrated_gradients
from coco.network.int8 import Int8Linear
from coco.network.runtime import Processor
from coco.scoring.folder import WEIGHTS
from coco.scoring.reading import Preparer
from coco.text.windows import Tokens, Window
from coco.training.settings import Settings

if TYPE_CHECKING:
    from accelerate import Accelerator

    from coco.training.sampling import Sampler

# Without --epochs, a small corpus gets more of them, until the run has about this many steps.
FEWEST_STEPS = 600
MOST_EPOCHS = 10


class Neural:
    graph: GraphSettings | None = None
    explains = GRADIENTS
    window_tokens: int
    network: Network
    collate: Collator
    runtime: Runtime

    def tokenise(self, text: str) -> Tokens:
        raise NotImplementedError

    def logits(self, windows: Iterable[Window]) -> Outputs:
        return self._processor.run(self.network, self.collate, windows)

    def explain(self, windows: Sequence[Window], weights: NDArray[Any], steps: int) -> list[Contributions]:
        processor = self._processor
        return processor.each(
            lambda n: integrated_gradients(self.network, self.collate, windows[n], weights[n], steps, processor.device),
            range(len(windows)),
        )

    @property
    def is_quantised(self) -> bool:
        return any(isinstance(layer, Int8Linear) for layer in self.network.modules())

    @cached_property
    def _processor(self) -> Processor:
        """From here on the network can no longer be trained."""
        processor = Processor(self.runtime)
        self._suit_scoring(processor.precision)
        self.network.requires_grad_(False).eval().to(processor.device)
        return processor

    def _suit_scoring(self, precision: str) -> None:
        """A small network gains nothing from less than fp32."""


class Trained(Neural):
    """A method that the loop trains. `objective` names its loss in `training.objective.OBJECTIVES`."""

    objective = "cross-entropy"
    network: Detector

    def _save_weights(self, folder: Path) -> None:
        weights = {name: each.cpu().contiguous() for name, each in self.network.trained_state().items()}
        save_file(weights, folder / WEIGHTS)

    def _load(self, folder: Path) -> None:
        weights, own = load_file(folder / WEIGHTS), self.network.trained_state()
        if {name: each.shape for name, each in weights.items()} != {name: each.shape for name, each in own.items()}:
            raise ValueError("its weights do not fit its network")
        self.network.load_state_dict(weights, strict=False)
        self._processor  # noqa: B018  (loading, and not the first text, pays for it)

    def _before_training(self, sampler: "Sampler", settings: Settings, accelerator: "Accelerator") -> None:
        """The network is on its device, in evaluation mode."""

    def _train(self, task: Task, settings: Settings, accelerator: "Accelerator") -> None:
        """`settings` are the task's, with every default filled in."""
        from coco.training.loop import Loop, Trainee
        from coco.training.objective import OBJECTIVES
        from coco.training.sampling import Sampler
        from coco.training.weights import text_weights

        batch_size = settings.batch_size or 1
        if batch_size % accelerator.num_processes:
            raise UsageError(f"--batch-size {batch_size} does not divide among {accelerator.num_processes} processes.")
        prepare = Preparer(self)
        sampler = Sampler(
            task.corpus, settings, text_weights(task.corpus, settings, task.checkpoint), prepare, self.window_tokens
        )
        self.network.to(accelerator.device).eval()
        with torch.no_grad():
            self._before_training(sampler, settings, accelerator)

        crops = min(sampler.crops_to_cover, settings.epoch_size or math.inf)
        steps = math.ceil(crops / (batch_size * accelerator.gradient_accumulation_steps))
        if settings.epochs and task.settings.epochs is None:
            settings = replace(settings, epochs=max(settings.epochs, min(MOST_EPOCHS, round(FEWEST_STEPS / steps))))
        task.settings = settings
        objective = OBJECTIVES[self.objective](self.network, sampler, self.collate, settings, accelerator)
        trainee = Trainee(self.network, objective, sampler, prepare, self.collate, self.window_tokens, steps)
        self.network.load_state_dict(Loop(trainee, task, accelerator).run(), strict=False)
