"""The small networks of the attribution paper (its section 5 and table 9), over word or tag vectors.

Padding never reaches a result, so a window gives the same vector alone and in a batch.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool1d, pad

from coco.network.batch import Batch
from coco.network.coherence import mean_of_members

WIDTH = 256
FILTERS = 128
STACK_KERNELS = (7, 7, 3, 3, 3, 3)
PARALLEL_KERNELS = (2, 3, 4, 5)
POOL = 3


def masked_mean(states: Tensor, real: Tensor) -> Tensor:  # [B, T, d], [B, T] -> [B, d]
    return mean_of_members(real[:, None].to(states.dtype), states)[:, 0]


class Convolution(nn.Module):
    """Keeps the length. Its outputs are never negative and are zero on padding, so a maximum ignores that."""

    def __init__(self, input_width: int, kernel: int) -> None:
        super().__init__()
        self.convolve = nn.Conv1d(input_width, FILTERS, kernel)
        nn.init.kaiming_normal_(self.convolve.weight)
        self._margins = (kernel // 2, (kernel - 1) // 2)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:  # [B, T, d], [B, T] -> [B, T, FILTERS]
        return torch.relu(self.convolve(pad(states.mT, self._margins))).mT * real[..., None]


class Sum(nn.Module):
    """The paper's sum, divided by the root of the length so that crops and whole windows have one scale."""

    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.width = input_width

    def forward(self, states: Tensor, real: Tensor) -> Tensor:  # [B, T, d], [B, T] -> [B, width], as all that follow
        return states.sum(dim=1) / real.sum(dim=1, keepdim=True).sqrt()


class Gru(nn.Module):
    width = WIDTH

    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.gru = nn.GRU(input_width, WIDTH, batch_first=True)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        return masked_mean(self.gru(states)[0], real)


class ConvolutionStack(nn.Module):
    """Each layer is followed by max pooling, which leaves a third of the length."""

    def __init__(self, input_width: int, kernels: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Convolution(FILTERS if n else input_width, size) for n, size in enumerate(kernels))

    def forward(self, states: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        for layer in self.layers:
            states, real = max_pool1d(layer(states, real).mT, POOL, ceil_mode=True).mT, real[:, ::POOL]
        return states, real


class StackedCnn(nn.Module):
    width = FILTERS

    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.stack = ConvolutionStack(input_width, STACK_KERNELS)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        return masked_mean(*self.stack(states, real))


class ParallelCnn(nn.Module):
    width = FILTERS * len(PARALLEL_KERNELS)

    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Convolution(input_width, size) for size in PARALLEL_KERNELS)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        return torch.cat([layer(states, real).amax(dim=1) for layer in self.layers], dim=-1)


class CnnGru(nn.Module):
    width = WIDTH

    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.stack = ConvolutionStack(input_width, STACK_KERNELS[:2])
        self.gru = Gru(FILTERS)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        return self.gru(*self.stack(states, real))


class AttendingLstm(nn.Module):
    """An LSTM in both directions, and a learnt weighing of its states."""

    width = WIDTH

    def __init__(self, input_width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_width, WIDTH // 2, batch_first=True, bidirectional=True)
        self.attention = nn.Sequential(nn.Linear(WIDTH, WIDTH // 2), nn.Tanh(), nn.Linear(WIDTH // 2, 1, bias=False))

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        # Rows of one length go together. Packed, each step of a CPU's backward pass would cost the whole batch.
        lengths, order = real.sum(dim=1).sort(stable=True)
        sizes, counts = lengths.unique_consecutive(return_counts=True)
        groups = states[order][real[order]].split((sizes * counts).tolist())
        read = [self._weighed(rows.unflatten(0, (-1, size))) for rows, size in zip(groups, sizes.tolist(), strict=True)]
        return torch.cat(read)[order.argsort()]

    def _weighed(self, rows: Tensor) -> Tensor:  # [B, T, d] without padding -> [B, width]
        with torch.autocast(rows.device.type, enabled=False):  # Many CPUs have no fused LSTM in bf16.
            states, _ = self.lstm(rows.float())
        return (self.attention(states).softmax(dim=1) * states).sum(dim=1)


class WordEncoder(nn.Module):
    """`reader` turns a window's word vectors into one vector. With `by_sentence` it reads each sentence alone, and an
    LSTM then joins the sentences' vectors."""

    def __init__(self, text: nn.Embedding, reader: type[nn.Module], by_sentence: bool, dropout: float) -> None:
        super().__init__()
        self.text, self.width = text, WIDTH
        self.reader = reader(text.embedding_dim)
        read_width: int = self.reader.width  # type: ignore[assignment]
        self.sentences = AttendingLstm(read_width) if by_sentence else None
        self.dense = nn.Sequential(
            nn.LayerNorm(WIDTH if by_sentence else read_width),
            nn.Dropout(dropout),
            nn.Linear(WIDTH if by_sentence else read_width, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.ReLU(),
        )

    def forward(self, batch: Batch) -> Tensor:  # [B, width]
        real = batch.real.bool()
        states = batch.embedded(self.text) * real[..., None]
        if self.sentences is None:
            return self.dense(self.reader(states, real)).float()
        lengths = batch.node_tokens.sum(dim=-1).long()  # [B, N]: the nodes are the sentences
        present = lengths > 0
        filled = torch.arange(int(lengths.max()), device=real.device) < lengths[present][:, None]  # [sentences, T]
        # Not pad_sequence, whose backward pass copies the whole tensor once for each row.
        read = self.reader(states.new_zeros(*filled.shape, states.shape[-1]).index_put((filled,), states[real]), filled)
        sentences = read.new_zeros(*present.shape, read.shape[-1]).index_put((present,), read)
        return self.dense(self.sentences(sentences, present)).float()
