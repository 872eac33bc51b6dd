"""The one Accelerate loop, for one process or many."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from tqdm import tqdm

from coco.errors import CocoError, UsageError
from coco.network.assembly import Assembly
from coco.network.batch import Batch
from coco.network.processor import run_batched
from coco.reading.texts import Preparer, read
from coco.training.assignment import Assignment
from coco.training.checkpoint import Checkpoint
from coco.training.objective import OBJECTIVES, own_share
from coco.training.sampling import QUERIES, Crop, Sampler
from coco.training.settings import LOOP_IGNORES, Settings
from coco.training.validation import merit, validation_figures
from coco.training.weights import text_weights

WARM_UP = 0.06
MAX_GRADIENT_NORM = 1.0
# Without --epochs, a small corpus gets more of them, until the run has about this many steps.
FEWEST_STEPS, MOST_EPOCHS = 600, 10

log = logging.getLogger(__name__)


@dataclass
class Progress:
    step: int = 0
    epoch: int = 0  # how many have been validated
    seconds: float = 0.0
    losses: list[float] = field(default_factory=list)  # of this epoch
    best_merit: tuple[float, ...] = ()
    best_epoch: int = 0
    finished: bool = False


class Loop:
    def __init__(
        self, assembly: Assembly, objective: str, assignment: Assignment, settings: Settings, accelerator: Accelerator
    ) -> None:
        """`objective` is a name in `OBJECTIVES`. `settings` are the assignment's, with every default filled in."""
        self.assembly, self.assignment, self.accelerator = assembly, assignment, accelerator
        corpus, prepare = assignment.corpus, Preparer(assembly)
        batch_size = settings.batch_size or 1
        if batch_size % accelerator.num_processes:
            raise UsageError(f"--batch-size {batch_size} does not divide among {accelerator.num_processes} processes.")
        weights = text_weights(corpus, settings, assignment.workshop)
        self.sampler = Sampler(corpus, settings, weights, prepare, assembly.window_tokens)
        crops = min(self.sampler.crops_to_cover, settings.epoch_size or math.inf)
        self.steps_per_epoch = math.ceil(crops / (batch_size * accelerator.gradient_accumulation_steps))
        if settings.epochs and assignment.settings.epochs is None:
            more = min(MOST_EPOCHS, round(FEWEST_STEPS / self.steps_per_epoch))
            settings = replace(settings, epochs=max(settings.epochs, more))
        self.settings = assignment.settings = settings
        self.detector = detector = assembly.network.to(accelerator.device).eval()
        self.objective = OBJECTIVES[objective](detector, self.sampler, assembly.collate, settings, accelerator)
        pretrained = {weight for weight in detector.encoder.text.parameters() if weight.requires_grad}
        trained = [weight for weight in detector.parameters() if weight.requires_grad]
        self.peak_rates = [settings.learning_rate or 0.0, settings.head_learning_rate or 0.0]
        groups = [{"params": [weight for weight in trained if (weight in pretrained) == side]} for side in (1, 0)]
        optimiser = torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)
        self.model, self.optimiser = accelerator.prepare(detector, optimiser)
        self.progress = Progress()
        self.best: dict[str, torch.Tensor] = {}
        self.valid = assignment.corpus.valid_sample(settings.valid_size or 0)[own_share(accelerator)]
        self.valid_wholes = [prepare(example.text, example.graph) for example in self.valid]
        self.setup = {
            "world_size": accelerator.num_processes,
            "gradient_accumulation": accelerator.gradient_accumulation_steps,
        }
        signature = {name: value for name, value in asdict(settings).items() if name not in LOOP_IGNORES}
        self.checkpoint = Checkpoint(assignment.workshop, signature | self.setup | {"data": assignment.corpus.digest()})

    def batch_of(self, crops: list[Crop]) -> Batch:
        return Batch.of(self.assembly.collate([crop.window for crop in crops]), self.accelerator.device)

    def run(self, start: Callable[["Loop"], None] | None = None) -> None:
        """Train until the budget is spent or validation stops improving, and keep the best epoch's weights.

        The weights that `start` gives compete as epoch 0, unless just one epoch is asked for.
        """
        if not (self.assignment.resume and self._restore()):
            if start:
                start(self)
            if start and self.settings.epochs != 1:
                self._keep_if_best(figures := self._validate())
                log.info("before the first epoch, the AUROC on valid is %.4f.", figures["valid_auroc"])
            self.objective.start()
            self._save()
        progress = self.progress
        self.accelerator.init_trackers("coco")
        started, next_save = time.monotonic() - progress.seconds, time.monotonic() + self.settings.checkpoint_seconds
        hidden = not (self.assignment.progress and self.accelerator.is_main_process)
        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left{postfix}"
        with tqdm(total=1.0, initial=self._done(), bar_format=layout, smoothing=0, disable=hidden, leave=False) as bar:
            while not progress.finished:
                before = self._cycles()
                try:
                    progress.losses.append(self._step())
                except torch.OutOfMemoryError:
                    # The contrastive losses depend on the batch, so halving it unasked would train another model.
                    raise CocoError(
                        f"{self.accelerator.device} ran out of memory. Lower --batch-size or --max-tokens. "
                        "ACCELERATE_GRADIENT_ACCUMULATION_STEPS adds small batches up."
                    ) from None
                progress.step += 1
                # Every process must see the same time, or one would stop while another waits for it.
                progress.seconds = self._mean_of_processes(time.monotonic() - started)
                self.objective.after_step(progress.step, self._cycles() - before)
                bar.set_description_str(f"epoch {progress.epoch + 1}", refresh=False)
                bar.set_postfix_str(f"loss {np.mean(progress.losses[-20:]):.3f}", refresh=False)
                bar.update(self._done() - bar.n)
                if progress.step % self.steps_per_epoch == 0 or self._done() >= 1:
                    figures = self._end_epoch()
                    self._save()
                    self._report(figures)
                elif time.monotonic() >= next_save:
                    saving = time.monotonic()
                    self._save()
                    # A whole encoder with its optimiser is gigabytes, and must not be written back to back.
                    next_save = time.monotonic() + self.settings.checkpoint_seconds + 10 * (time.monotonic() - saving)
        self.accelerator.end_training()
        if not progress.best_epoch and self.accelerator.is_main_process:
            log.warning("no epoch beat the start on valid, so the model is the untrained encoder and a classifier.")
        self.detector.load_state_dict(self.best, strict=False)

    def _done(self) -> float:
        """The share of the budget that is spent."""
        settings, progress = self.settings, self.progress
        by_steps = progress.step / (settings.epochs * self.steps_per_epoch) if settings.epochs else 0.0
        by_time = progress.seconds / (60 * settings.minutes) if settings.minutes else 0.0
        return min(1.0, max(by_steps, by_time))

    def _cycles(self) -> float:
        """How often the learning rate has risen and fallen: once in a run, or with restarts once in an epoch."""
        restarts = self.settings.schedule == "restarts"
        return self.progress.step / self.steps_per_epoch if restarts else self._done()

    def _step(self) -> float:
        accelerator, settings = self.accelerator, self.settings
        done = self._cycles() % 1
        factor = 1.0 if settings.schedule == "constant" else min(0.05 + done / WARM_UP, 1.0, (1 - done) / (1 - WARM_UP))
        for group, peak in zip(self.optimiser.param_groups, self.peak_rates, strict=True):
            group["lr"] = peak * factor
        # Dropout follows from the step, so a checkpoint needs no random state.
        seeds = np.random.SeedSequence([settings.seed, self.progress.step, accelerator.process_index])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        self.model.train()
        batches, total = accelerator.gradient_accumulation_steps, 0.0
        for number in range(self.progress.step * batches, (self.progress.step + 1) * batches):
            crops = self.sampler.draw(QUERIES, number, settings.batch_size or 1, own_share(accelerator))
            with accelerator.accumulate(self.model):
                heads = self.model(self.batch_of(crops))
                loss = self.objective.loss(heads, crops)
                accelerator.backward(loss)
                if accelerator.sync_gradients:
                    accelerator.clip_grad_norm_(self.model.parameters(), MAX_GRADIENT_NORM)
                self.optimiser.step()
                self.optimiser.zero_grad()
            total += loss.item() / batches
        if not math.isfinite(total := self._mean_of_processes(total)):
            raise CocoError(f"training diverged at step {self.progress.step + 1}. Lower --learning-rate.")
        return total

    def _mean_of_processes(self, value: float) -> float:
        if self.accelerator.num_processes == 1:
            return value
        return self.accelerator.reduce(torch.tensor(value, device=self.accelerator.device), "mean").item()

    def _end_epoch(self) -> dict[str, Any]:
        progress, figures = self.progress, self._validate()
        progress.epoch += 1
        self._keep_if_best(figures)
        progress.finished = self._done() >= 1 or progress.epoch - progress.best_epoch >= self.settings.patience
        loss, progress.losses = float(np.mean(progress.losses)), []
        return {"epoch": progress.epoch, "step": progress.step, "loss": loss, **figures}

    def _keep_if_best(self, figures: dict[str, Any]) -> None:
        progress = self.progress
        if (earned := merit(figures)) > progress.best_merit:
            progress.best_merit, progress.best_epoch = earned, progress.epoch
            self.best = {name: each.to("cpu", copy=True) for name, each in self.detector.trained_state().items()}

    def _validate(self) -> dict[str, Any]:
        assembly, device = self.assembly, self.accelerator.device
        detector, tokens = self.detector.eval(), assembly.window_tokens * (self.settings.batch_size or 1)
        readings = read(
            self.valid_wholes,
            assembly.window_tokens,
            lambda windows: run_batched(detector, assembly.collate, list(windows), device, tokens),
        )
        labels = self.assignment.corpus.labels(self.valid)
        # Each process has its own texts and nothing is padded, so each text counts once.
        rows = gather_object([(each.logits, label) for each, label in zip(readings, labels, strict=True) if each])
        logits, labels = map(np.array, zip(*rows, strict=True))
        return validation_figures(logits, labels, self.settings.detect_first)

    def _report(self, figures: dict[str, Any]) -> None:
        progress = self.progress
        self.accelerator.log(figures, step=progress.step)
        if self.accelerator.is_main_process:
            run = {"best": progress.best_epoch == progress.epoch, "seconds": round(progress.seconds, 1)}
            machine = {"precision": self.settings.precision, "threads": torch.get_num_threads()}
            with tqdm.external_write_mode():
                self.assignment.report(figures | run | self.setup | machine)

    def _stateful(self) -> dict[str, Any]:
        parts = {"optimiser": self.optimiser, "objective": self.objective, "scaler": self.accelerator.scaler}
        return {name: part for name, part in parts.items() if part is not None}

    def _save(self) -> None:
        if self.accelerator.is_main_process:
            state = {name: part.state_dict() for name, part in self._stateful().items()}
            weights = {"weights": self.detector.trained_state(), "best": self.best}
            self.checkpoint.save(state | weights | {"progress": asdict(self.progress)})

    def _restore(self) -> bool:
        state = self.checkpoint.load()
        # The main process must not write its first checkpoint while another still looks for one.
        self.accelerator.wait_for_everyone()
        if state is None:
            return False
        for name, part in self._stateful().items():
            part.load_state_dict(state[name])
        self.detector.load_state_dict(state["weights"], strict=False)
        self.best, self.progress = state["best"], Progress(**state["progress"])
        return True
