"""A step for datatrove pipelines that drops machine-written documents.

pip install datatrove; python examples/datatrove_step.py crawl/ out/
"""

import sys
from functools import cache

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.filters.base_filter import BaseFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

# Not "import coco": datatrove would try to copy that whole module to its workers if it is installed from a clone.
from coco import RecordError, load

# Steps are copied to their workers, so each worker loads the model when it first needs it.
loaded = cache(load)


class MachineTextFilter(BaseFilter):
    """Each document gets its `prediction` as metadata. One that cannot be scored is dropped with the reason."""

    name = "coco"

    def __init__(self, model="fast", fpr=None, exclusion_writer=None):
        super().__init__(exclusion_writer, batch_size=64)
        self.model, self.fpr = model, fpr

    def filter(self, doc):
        return self.filter_batch([doc])[0]

    def filter_batch(self, batch):
        predictions = loaded(self.model).predict([doc.text for doc in batch], fpr=self.fpr, return_errors=True)
        return list(map(self._decide, batch, predictions))

    @staticmethod
    def _decide(doc, prediction):
        if isinstance(prediction, RecordError):
            return False, "unscored"
        doc.metadata["prediction"] = prediction
        return (False, "machine") if prediction["label"] == "machine" else True


if __name__ == "__main__":
    source, target = sys.argv[1:]
    step = MachineTextFilter(exclusion_writer=JsonlWriter(f"{target}/dropped"))
    pipeline = [JsonlReader(source), step, JsonlWriter(f"{target}/kept")]
    LocalPipelineExecutor(pipeline, logging_dir=f"{target}/logs").run()
