"""CoCo, and the rows of its tables 1 and 2 that take parts out or exchange them: methods on a pretrained encoder."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from coco.reading.protocol import Method, Placement
from coco.reading.shapes import Shape, Variant
from coco.store.folder import WEIGHTS, ModelFolder

if TYPE_CHECKING:
    from coco.training.assignment import Assignment

VARIANTS = {
    "coco": Variant("lstm", "improved"),
    "plain": Variant(None, "cross-entropy"),
    "coco-sentence-nodes": Variant("sentence-nodes", "cross-entropy"),
    "coco-coherence": Variant("mean", "cross-entropy"),
    "coco-lstm": Variant("lstm", "cross-entropy"),
    "coco-scl": Variant("lstm", "bank"),
    "ce-scl": Variant(None, "in-batch"),  # Gunel et al. 2021
    "dualcl": Variant(None, "dual", reads_labels=True),  # Chen et al. 2022
}


def load(folder: ModelFolder, placement: Placement) -> Method:
    from coco.network.assembly import assemble
    from coco.network.processor import Processor
    from coco.network.scorer import NetworkScorer

    processor = Processor(placement)  # first, so that a wrong device is told before the download
    assembly = assemble(Shape.of_saved(folder.path, folder.saved), VARIANTS[folder.method], folder.classes)
    assembly.network.load(folder.path / WEIGHTS)
    return NetworkScorer(assembly, processor)


def fit(assignment: "Assignment", draft: Path) -> dict[str, Any]:
    from coco.training.encoders import fit_encoder

    return fit_encoder(VARIANTS[assignment.settings.method], assignment, draft)
