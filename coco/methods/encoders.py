"""CoCo, and the rows of its tables 1 and 2 that take parts out or exchange them: methods on a pretrained encoder."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coco.methods.placing import suits_runtime
from coco.reading.protocol import Explaining, Method, Placement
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
    "coco-graph": Variant("lstm", "cross-entropy", reads_text=False),
    "coco-scl": Variant("lstm", "bank"),
    "ce-scl": Variant(None, "in-batch"),  # Gunel et al. 2021
    "dualcl": Variant(None, "dual", reads_labels=True),  # Chen et al. 2022
}


def load(folder: ModelFolder, placement: Placement) -> Method:
    if suits_runtime(placement):
        from coco.runtime.scorer import load_detector

        quickest = replace(placement, precision="int8") if placement.precision == "auto" else placement
        # 8-bit layers suit real texts only: on the path from a blank one, their gradients do not add up.
        differentiable = partial(load_on_torch, folder, replace(placement, precision="fp32"))
        if converted := load_detector(folder, VARIANTS[folder.method], quickest, differentiable):
            return converted
    return load_on_torch(folder, placement)


def load_on_torch(folder: ModelFolder, placement: Placement) -> Explaining:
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
