"""The work of `coco-explain`."""

from dataclasses import dataclass

from coco.graph.parser import Parser
from coco.labels import HUMAN
from coco.methods import listing_of
from coco.page.article import Promise, article, listing
from coco.page.drawing import graph_figure
from coco.scoring.explanation import Explainer, strongest_words
from coco.scoring.jobs import ScoringJob
from coco.scoring.model import Field
from coco.scoring.scorer import Scored
from coco.scoring.skipping import with_skipped
from coco.scoring.verdicts import Judge
from coco.stream.job import Transform, Worker

# Within `explanation`, for the process that writes the page. It never reaches the records.
PAGE_FIELD = "page"


@dataclass(frozen=True)
class ExplainJob(ScoringJob):
    fpr: float | None
    threshold: float | None
    steps: int | None
    windows: int | None
    page: bool

    command = "coco-explain"

    @property
    def batch_size(self) -> int:
        return super().batch_size if listing_of(self.folder.method).is_quick else 1

    def rule(self) -> Judge | None:
        asked = self.fpr is not None or self.threshold is not None
        return Judge(self.folder, self.fpr, self.threshold) if asked or self.folder.classes[0] == HUMAN else None

    def start(self, worker: Worker) -> Transform:
        model, rule = self._load(worker), self.rule()
        explain, parser = Explainer(model, self.steps, self.windows), Parser(model.method.graph)
        unread = "" if model.method.graph else '<p class="note">This model does not read the graph.</p>'
        promise = Promise(rule.fpr, rule.fpr if rule.has_passages else None) if rule else Promise()

        def unjudged(scored: Scored) -> Field:
            return with_skipped({"warnings": scored.warnings}, scored.normalised)

        def explanation(scored: Scored) -> Field:
            text = scored.text.original
            verdict: Field = model.prediction(scored, rule, self.page) if rule else unjudged(scored)
            spans = verdict.pop("spans", [])
            field = verdict | explain(scored)
            favoured = field["log_odds"] > 0
            field["leaning"] = field["target"] if favoured else HUMAN if rule else "other"
            field["strongest"] = strongest_words(text, field["tokens"], 1 if favoured else -1)
            if self.page:
                graph = graph_figure(parser.documents([scored.normalised])[0], parser.settings.inner) + unread
                field[PAGE_FIELD] = listing(text, field) | {"article": article(text, field, spans, promise, graph)}
            return field

        return self._transform(model.score, [None], explanation)
