"""Everything that decides what a training run makes. None means: as the preset has it."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from coco.graph.settings import RULES, GraphSettings

ROBERTA = "FacebookAI/roberta-base"

_GPU: dict[str, Any] = {
    "encoder": ROBERTA,
    **asdict(GraphSettings()),
    "layers": 0,
    "frozen_layers": 0,
    "lora_rank": 16,
    "dropout": True,
    "pooling": "mean",
    "min_tokens": 32,
    "max_tokens": 512,
    "batch_size": 16,
    "keys_per_step": 0,
    "bank_size": 4096,
    "learning_rate": 3e-4,
    "head_learning_rate": 1e-3,
    "schedule": "linear",
    "momentum": None,
    "centre": False,
    "epochs": 8,
    "epoch_size": 0,
    "valid_size": 0,
}
PRESETS: dict[str, dict[str, Any]] = {
    "gpu": _GPU,
    "cpu": _GPU
    | {
        "layers": 6,
        "frozen_layers": None,  # the lower half
        "dropout": False,
        "max_tokens": 192,
        "batch_size": 8,
        "keys_per_step": 2,
        "bank_size": 256,
        "learning_rate": 1e-3,
        "head_learning_rate": 3e-4,
        "epochs": 2,
        "epoch_size": 12_000,
        "valid_size": 400,
    },
    "paper": _GPU
    | {
        "lora_rank": 0,
        "pooling": "first",
        "min_tokens": 0,
        "batch_size": 8,
        "bank_size": 65_536,
        "learning_rate": 1e-5,
        "head_learning_rate": 1e-5,
        "schedule": "constant",
        "momentum": 0.999,
        "epochs": 20,
    },
}

# With so few texts, a contrastive loss that bites helps, if its keys are fresh. With more, it only slows learning.
FEW_TEXTS = 200
FEW_TEXTS_CONTRAST = {"centre": True, "keys_per_step": 4, "bank_size": 32, "momentum": 0.5}

# For the networks that learn their word vectors from nothing. `paper` is table 9 of the attribution paper.
_WORDS: dict[str, Any] = {
    "dropout": True,
    "min_tokens": 32,
    "max_tokens": 256,
    "batch_size": 32,
    "learning_rate": 1e-2,
    "head_learning_rate": 2e-3,
    "schedule": "linear",
    "epochs": 4,
    "epoch_size": 0,
    "valid_size": 1000,
}
_WORDS_PAPER = {"min_tokens": 0, "max_tokens": 500, "batch_size": 256, "head_learning_rate": 1e-2, "epochs": 20}
WORD_PRESETS = {"gpu": _WORDS, "cpu": _WORDS, "paper": _WORDS | _WORDS_PAPER | {"schedule": "constant"}}


@dataclass(frozen=True)
class Settings:
    # The assignment
    method: str = "coco"
    target: str = "label"
    class_map: str | None = None
    exclude: tuple[str, ...] = ()
    balance: str | None = None
    detect_first: bool = False
    augment: float = 0.0
    splice: float = 0.0
    mine: float = 0.0
    seed: int = 0
    # The model
    start_from: str | None = None
    encoder: str | None = None
    revision: str | None = None
    ner: str | None = None
    inner: str | None = None
    layers: int | None = None
    frozen_layers: int | None = None
    lora_rank: int | None = None
    dropout: bool | None = None
    pooling: str | None = None
    min_tokens: int | None = None
    max_tokens: int | None = None
    llm: tuple[str, ...] = ()
    perturbations: int = 10
    vectors: str | None = None
    tagger: str = "en_core_web_sm"
    # The loop
    preset: str | None = None
    device: str = "auto"
    precision: str = "auto"
    epochs: int | None = None
    minutes: float | None = None
    epoch_size: int | None = None
    valid_size: int | None = None
    patience: int = 3
    batch_size: int | None = None
    learning_rate: float | None = None
    head_learning_rate: float | None = None
    schedule: str | None = None
    weight_decay: float = 0.01
    alpha: float = 0.6
    tau: float = 0.2
    centre: bool | None = None
    momentum: float | None = None
    keys_per_step: int | None = None
    bank_size: int | None = None
    log_with: tuple[str, ...] = ()
    checkpoint_seconds: float = 60.0
    # After the method is fitted
    blend: str | None = None
    blend_share: float | None = None
    calibration_share: float = 0.0
    calibration_size: int = 0
    fpr: float | None = None
    headroom: float = 1.0

    @property
    def reads_stored_graphs(self) -> bool:
        """The rules are so quick that keeping their graphs in memory would not pay."""
        return self.ner not in (None, RULES)

    def with_defaults(self, defaults: dict[str, Any]) -> "Settings":
        return replace(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})

    def with_preset(self, on_cpu: bool, presets: dict[str, dict[str, Any]] = PRESETS) -> "Settings":
        preset = self.preset or ("cpu" if on_cpu else "gpu")
        defaults = presets[preset] | {"preset": preset}
        if self.minutes is not None:
            del defaults["epochs"]
        return self.with_defaults(defaults)


# These may differ between a run and its resumption.
LOOP_IGNORES = (
    "device",
    "log_with",
    "checkpoint_seconds",
    "blend",
    "blend_share",
    "calibration_size",
    "fpr",
    "headroom",
)
