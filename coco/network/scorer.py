"""A trained torch network as a method that scores and explains."""

from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import NDArray

from coco.network.assembly import Assembly
from coco.network.gradients import integrated_gradients
from coco.network.processor import Processor
from coco.reading.protocol import GRADIENTS, Contributions, Outputs
from coco.text.windows import Window


class NetworkScorer:
    def __init__(self, assembly: Assembly, processor: Processor) -> None:
        self.network, self.collate, self._processor = assembly.network, assembly.collate, processor
        self.tokenise, self.window_tokens, self.graph = assembly.tokenise, assembly.window_tokens, assembly.graph
        self.explains: Any = GRADIENTS if self.network.takes_vectors else None
        self.is_quantised = self.network.requires_grad_(False).suit_scoring(processor.precision) == "int8"
        self.network.eval().to(processor.device)

    def logits(self, windows: Iterable[Window]) -> Outputs:
        return self._processor.run(self.network, self.collate, windows)

    def explain(self, windows: Sequence[Window], weights: NDArray[Any], steps: int) -> list[Contributions]:
        device = self._processor.device
        return self._processor.each(
            lambda n: integrated_gradients(self.network, self.collate, windows[n], weights[n], steps, device),
            range(len(windows)),
        )
