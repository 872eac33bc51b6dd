"""coco-predict: human or machine."""

import sys
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

import click

from coco.stream.sink import Sink
from coco.stream.source import Source

from .command import command, say
from .filtering import run_filter
from .model_options import model_options, verdict_options
from .options import Choices, into_option, verdict_filter_options

if TYPE_CHECKING:
    from coco.store.folder import ModelFolder

_SPAN = {"start": 0, "end": 0, "score": 0.0, "label": ""}
_EXAMPLE = {
    **{"label": "", "score": 0.0, "threshold": 0.0, "p_value": 0.0, "warnings": [""], "model": ""},
    "skipped": [{"start": 0, "end": 0, "why": ""}],
}


@command(
    "predict",
    examples=[
        ("Judge a folder of essays", "coco-predict essays/"),
        ("Make a spreadsheet of the verdicts", "coco-predict essays/ --format sheet -o verdicts.csv"),
        ("Keep what a machine wrote, quickly", "coco-predict -m fast --keep machine dump.jsonl.gz"),
        ("Show which passages a machine wrote", "coco-predict --spans report.md | jq .prediction.spans"),
        ("Measure your own model", "coco-predict -m model/ test.jsonl | coco-eval"),
        ("Run someone else's detector", "coco-predict -m hf:openai-community/roberta-base-openai-detector essays/"),
    ],
    manual={
        "WARNINGS": {
            "short": "Under 25 words.",
            "not-english": "Another language.",
            "not-prose": "Code, a table, a log or the like.",
            "obfuscated": "Look-alike letters or invisible characters were found. They do not move the score.",
            "hidden-text": "The document holds text that a reader cannot see.",
            "mostly-set-aside": "Over three quarters of it are not the author's prose, so the label is uncertain.",
            "mixed": "Parts of the text disagree strongly. See --spans.",
        }
    },
)
@model_options
@verdict_options
@click.option("--spans", is_flag=True, help="Also score the passages, so that a machine-written part shows.")
@click.option(
    "--keep",
    type=Choices(["human", "machine", "uncertain"]),
    multiple=True,
    help="Write only records with this label. Repeat it, or give a list such as human,uncertain.",
)
@into_option("prediction")
@verdict_filter_options
def main(
    source: Source,
    sink: Sink,
    folder: "ModelFolder",
    device: str,
    precision: str,
    whole: bool,
    fpr: float | None,
    threshold: float | None,
    spans: bool,
    keep: tuple[list[str], ...],
    into: str,
) -> None:
    """Tell whether a human or a machine wrote each text.

    Each record gets a prediction: a label, a score from 0 to 1 where higher is machine, the threshold, a p-value and
    warnings. Only the author's own prose is judged, and skipped lists the rest. The bundled models flag at most 1% of
    human texts like those that they were calibrated on, and answer uncertain for text that is short, not English or
    not prose.

    A score is evidence and not proof.
    """
    from coco.scoring.jobs import PredictJob
    from coco.scoring.verdicts import Judge
    from coco.scoring.wording import prediction_row

    rule = Judge(folder, fpr, threshold)
    label, labels = f"{into}.label", Counter[str]()
    run_filter(
        PredictJob(source.fields, folder, device, precision, into, fpr, threshold, spans, whole=whole),
        source,
        sink,
        answer=partial(prediction_row, into, source.fields),
        keep=(label, *sorted(set().union(*keep))) if keep else None,
        example={into: _EXAMPLE | ({"machine_share": 0.0, "spans": [_SPAN]} if spans else {})},
        observe=lambda record: labels.update([record[label]]),
        observed=[label] if sys.stderr.isatty() else [],
    )
    if labels:
        say(base_rate(labels, rule.chance_of_accusing()))


def base_rate(labels: Counter[str], chance: float | None) -> str:
    judged = labels["human"] + labels["machine"]
    expected = "the model is not calibrated" if chance is None else f"{round(judged * chance, 2):,g} expected by chance"
    uncertain = f"; {labels['uncertain']:,} uncertain" if labels["uncertain"] else ""
    return f"flagged {labels['machine']:,} of {labels.total():,}; {expected}{uncertain}"
