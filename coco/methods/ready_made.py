"""Someone else's classifier from the Hugging Face hub, run on the text as it came."""

from dataclasses import replace
from functools import partial

from coco.methods.placing import suits_runtime
from coco.reading.protocol import Explaining, Method, Placement
from coco.store.folder import ModelFolder
from coco.store.hub import Pinned


def load(folder: ModelFolder, placement: Placement) -> Method:
    pinned, human = Pinned(**folder.saved["classifier"]).within(folder.path), folder.saved["human_label"]
    exact = replace(placement, precision="fp32")
    # Its makers' figures are for full precision, so less is used only on request.
    placement = exact if placement.precision == "auto" else placement
    if suits_runtime(placement):
        from coco.runtime.scorer import load_classifier

        if converted := load_classifier(pinned, human, placement, partial(_load_on_torch, pinned, human, exact)):
            return converted
    return _load_on_torch(pinned, human, placement)


def _load_on_torch(pinned: Pinned, human: int, placement: Placement) -> Explaining:
    from coco.network.processor import Processor
    from coco.network.ready_made import assemble_classifier
    from coco.network.scorer import NetworkScorer

    processor = Processor(placement)  # first, so that a wrong device is told before the download
    return NetworkScorer(assemble_classifier(pinned, human), processor)
