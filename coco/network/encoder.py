"""The pretrained text encoder: cut to its first layers, and adapted by LoRA or trained whole."""

from typing import Any

import torch
from torch import Tensor, nn

from coco.errors import UsageError
from coco.network.batch import Batch
from coco.network.int8 import quantise
from coco.reading.shapes import LORA_SCALE, EncoderSpec
from coco.reading.tokenising import Tokeniser
from coco.store.encoders import WITHOUT_DOWNLOAD, encoder_files
from coco.store.hub import load_pretrained

FLOATS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class HubTokeniser(Tokeniser):
    """One that transformers has loaded."""

    def __init__(self, pretrained: Any, keep_newlines: bool = False) -> None:
        if not pretrained.is_fast:
            raise UsageError("the model's tokenizer gives no offsets. Choose one that has a tokenizer.json.")
        super().__init__(pretrained.backend_tokenizer, pretrained.pad_token_id or 0, keep_newlines)
        self.pretrained = pretrained


def load_transformer(spec: EncoderSpec) -> tuple[Any, HubTokeniser]:
    from transformers import AutoModel

    with encoder_files(spec, spec.layers) as files:
        name, revision = (str(files), None) if files else (spec.name, spec.revision)
        transformer, tokenizer = load_pretrained(
            name, AutoModel, revision, WITHOUT_DOWNLOAD, num_hidden_layers=spec.layers, dtype=torch.float32
        )
    if getattr(transformer, "pooler", None) is not None:
        transformer.pooler = None  # unused, and distributed training refuses weights without gradients
    return transformer, HubTokeniser(tokenizer)


def positions_of(transformer: Any) -> int | None:
    """How many tokens a transformer can take, if it has a limit."""
    positions = getattr(transformer.config, "max_position_embeddings", 0)
    if positions <= 0:
        return None
    # RoBERTa counts its positions from just past the padding id.
    table = getattr(getattr(transformer.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return positions if padding is None else positions - padding - 1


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
    sample = torch.tensor([tokeniser.sample(positions_of(transformer))])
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
            lora_alpha=LORA_SCALE * spec.lora_rank,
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
