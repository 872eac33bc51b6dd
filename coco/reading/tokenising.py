"""Cutting text into a pretrained model's tokens."""

from typing import Any

import numpy as np

from coco.text.windows import Tokens

# Ordinary prose, from which 8-bit layers learn their inputs' usual range. Changing it moves stored models' scores.
_SAMPLE = (
    'The council met on Tuesday, 14 May 2019, in Leeds. "We can\'t afford another delay," said its chair; the bridge '
    "(closed since March) will cost $3.5 million to mend. I wasn't sure what to think. Why had nobody asked us? My "
    "brother and I used to walk there after school - it was great! However, recent studies suggest that such methods "
    "play a crucial role in understanding complex systems: they are fast, robust and well-known. First, turn off the "
    "power. Then she opened the door slowly, and the old man smiled at her in the dark."
)


class Tokeniser:
    """`backend` is a `tokenizers.Tokenizer`. Only windows that are read together need `padding`."""

    def __init__(self, backend: Any, padding: int = 0, keep_newlines: bool = False) -> None:
        self._backend, self.padding, self._keep_newlines = backend, padding, keep_newlines
        self._backend.no_truncation()
        self._backend.no_padding()
        self._backend.encode_special_tokens = True  # "<mask>" in a text is text
        wrapped = self._backend.encode("a")
        content = [index for index, special in enumerate(wrapped.special_tokens_mask) if not special]
        self.prefix: list[int] = wrapped.ids[: content[0]]
        self.suffix: list[int] = wrapped.ids[content[-1] + 1 :]

    def __call__(self, text: str) -> Tokens:
        # Paragraph breaks tell how a corpus was collected, not who wrote it, so our models never see them.
        shown = text if self._keep_newlines else text.replace("\n", " ")
        encoding = self._backend.encode(shown, add_special_tokens=False)
        offsets = np.array(encoding.offsets, np.int32).reshape(-1, 2)
        return Tokens(np.array(encoding.ids, np.int32), offsets[:, 0], offsets[:, 1])

    def room(self, positions: int | None) -> int | None:
        """How many tokens of text fit into so many positions, if there is a limit."""
        return positions and positions - len(self.prefix) - len(self.suffix)

    def sample(self, positions: int | None) -> list[int]:
        """A window of ordinary prose, with its special tokens."""
        return [*self.prefix, *self(_SAMPLE).ids[: self.room(positions)].tolist(), *self.suffix]
