"""The pretrained text encoder: cut to its first layers, and adapted by LoRA or trained whole."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from coco.errors import UsageError
from coco.network.batch import Batch
from coco.network.int8 import quantise
from coco.reading.batches import Collator
from coco.reading.shapes import EncoderSpec
from coco.store.hub import load_pretrained
from coco.text.windows import Tokens

FLOATS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# Ordinary prose, from which 8-bit layers learn their inputs' usual range. Changing it moves stored models' scores.
_SAMPLE = (
    'The council met on Tuesday, 14 May 2019, in Leeds. "We can\'t afford another delay," said its chair; the bridge '
    "(closed since March) will cost $3.5 million to mend. I wasn't sure what to think. Why had nobody asked us? My "
    "brother and I used to walk there after school - it was great! However, recent studies suggest that such methods "
    "play a crucial role in understanding complex systems: they are fast, robust and well-known. First, turn off the "
    "power. Then she opened the door slowly, and the old man smiled at her in the dark."
)


class Tokeniser:
    def __init__(self, pretrained: Any, keep_newlines: bool = False) -> None:
        if not pretrained.is_fast:
            raise UsageError("the model's tokenizer gives no offsets. Choose one that has a tokenizer.json.")
        self.pretrained, self._keep_newlines = pretrained, keep_newlines
        self._backend = pretrained.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # "<mask>" in a text is text
        wrapped = self._backend.encode("a")
        content = [index for index, special in enumerate(wrapped.special_tokens_mask) if not special]
        self.prefix: list[int] = wrapped.ids[: content[0]]
        self.suffix: list[int] = wrapped.ids[content[-1] + 1 :]
        self.padding: int = pretrained.pad_token_id or 0

    def __call__(self, text: str) -> Tokens:
        # Paragraph breaks tell how a corpus was collected, not who wrote it, so our models never see them.
        shown = text if self._keep_newlines else text.replace("\n", " ")
        encoding = self._backend.encode(shown, add_special_tokens=False)
        offsets = np.array(encoding.offsets, np.int32).reshape(-1, 2)
        return Tokens(np.array(encoding.ids, np.int32), offsets[:, 0], offsets[:, 1])


def load_transformer(spec: EncoderSpec) -> tuple[Any, Tokeniser]:
    from transformers import AutoModel

    transformer, tokenizer = load_pretrained(
        spec.name,
        AutoModel,
        spec.revision,
        "To score without a download, use -m fast.",
        num_hidden_layers=spec.layers,
        dtype=torch.float32,
    )
    if getattr(transformer, "pooler", None) is not None:
        transformer.pooler = None  # unused, and distributed training refuses weights without gradients
    return transformer, Tokeniser(tokenizer)


def positions_of(transformer: Any) -> int | None:
    """How many tokens a transformer can take, if it has a limit."""
    positions = getattr(transformer.config, "max_position_embeddings", 0)
    if positions <= 0:
        return None
    # RoBERTa counts its positions from just past the padding id.
    table = getattr(getattr(transformer.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return positions if padding is None else positions - padding - 1


def longest_window(transformer: Any, around: Collator | Tokeniser) -> int | None:
    positions = positions_of(transformer)
    return positions and positions - len(around.prefix) - len(around.suffix)


def input_vectors(transformer: Any, batch: Batch) -> Tensor:  # [B, T, width]
    # Integrated gradients fade the word vectors in from a blank. Zero serves as that only if position vectors are added
    # to them: XLNet adds none, so its layer norms would undo the fading and the whole change would come in one step.
    adds_more = batch.presence is None or sum(isinstance(part, nn.Embedding) for part in transformer.modules()) > 1
    return batch.embedded(transformer.get_input_embeddings(), blank_is_zero=adds_more)


def set_precision(transformer: Any, precision: str, tokeniser: Tokeniser, backward: bool = False) -> None:
    """With int8, `backward` says whether gradients will pass through the frozen layers."""
    if precision != "int8":
        transformer.to(FLOATS[precision])
        return
    ids = tokeniser(_SAMPLE).ids[: longest_window(transformer, tokeniser)].tolist()
    sample = torch.tensor([[*tokeniser.prefix, *ids, *tokeniser.suffix]])
    quantise(transformer.eval(), lambda: transformer(input_ids=sample), backward)


class TextEncoder(nn.Module):
    def __init__(self, transformer: Any, tokeniser: Tokeniser, spec: EncoderSpec) -> None:
        super().__init__()
        self.transformer, self._tokeniser = transformer, tokeniser
        self.width: int = transformer.config.hidden_size
        self.dropout = spec.dropout
        stack_name, stack = next(
            (name, module)
            for name, module in transformer.named_modules()
            if isinstance(module, nn.ModuleList) and len(module) in (spec.layers, 1)  # ALBERT repeats one layer
        )
        if spec.lora_rank:
            self._add_lora(stack_name, stack, spec)
        elif spec.frozen_layers:
            transformer.requires_grad_(False)
            stack[spec.frozen_layers :].requires_grad_(True)

    def _add_lora(self, stack_name: str, stack: nn.ModuleList, spec: EncoderSpec) -> None:
        from peft import LoraConfig, inject_adapter_in_model
        from transformers.pytorch_utils import Conv1D

        targets = {
            f"{stack_name}.{name}": module
            for name, module in stack.named_modules()
            if isinstance(module, nn.Linear | Conv1D) and int(name.partition(".")[0]) >= spec.frozen_layers
        }
        config = LoraConfig(
            r=spec.lora_rank,
            lora_alpha=2 * spec.lora_rank,
            target_modules=list(targets),
            fan_in_fan_out=any(isinstance(module, Conv1D) for module in targets.values()),
        )
        inject_adapter_in_model(config, self.transformer)

    def suit_scoring(self, precision: str) -> None:
        """LoRA is folded into the weights that it adapts, so the encoder can no longer be trained."""
        for name, layer in list(self.transformer.named_modules()):
            if hasattr(layer, "lora_A"):
                layer.merge()
                self.transformer.set_submodule(name, layer.get_base_layer())
        set_precision(self.transformer.requires_grad_(False), precision, self._tokeniser)

    def suit_cpu_training(self, precision: str) -> None:
        # On short crops, the fused attention kernel's backward pass is slower than plain matrix products.
        self.transformer.set_attn_implementation("eager")
        if precision == "int8":
            set_precision(self.transformer, precision, self._tokeniser, backward=True)
        elif precision == "bf16":
            # Autocast would convert the frozen weights at every step, and LoRA its inputs there and back.
            for layer in self.transformer.modules():
                if type(layer) is nn.Linear and not layer.weight.requires_grad:
                    layer.to(torch.bfloat16)
                elif hasattr(layer, "lora_A"):
                    layer.cast_input_dtype_enabled = False

    def train(self, mode: bool = True) -> "TextEncoder":
        return super().train(mode and self.dropout)

    def forward(self, batch: Batch) -> Tensor:  # [B, T, width]
        vectors = input_vectors(self.transformer, batch)
        return self.transformer(inputs_embeds=vectors, attention_mask=batch.real).last_hidden_state
