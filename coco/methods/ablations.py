"""CoCo with parts taken out or exchanged: the rows of its tables 1 and 2 that fine-tune an encoder."""

from coco.methods.coco import Coco


class Plain(Coco):
    coherence, objective = None, "cross-entropy"


class SentenceNodes(Coco):
    coherence, objective = "sentence-nodes", "cross-entropy"


class MeanOfSentences(Coco):
    coherence, objective = "mean", "cross-entropy"


class Lstm(Coco):
    objective = "cross-entropy"


class Scl(Coco):
    objective = "bank"


class CeScl(Coco):
    """Gunel et al. 2021."""

    coherence, objective = None, "in-batch"


class DualCl(Coco):
    """Chen et al. 2022."""

    coherence, objective, reads_labels = None, "dual", True
