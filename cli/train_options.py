"""The options of coco-train, which a settings file can also give."""

import os
import tomllib
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from coco.methods import METHODS
from coco.training.settings import PRESETS, ROBERTA, Settings

from .graph_options import inner_option, ner_option
from .measuring import class_map_option
from .model_options import MODEL, RATE, device_option, overwrite_option, precision_option
from .options import POSITIVE, Callback, FiniteRange, Name, NameOrPath, option_group

COUNT = click.IntRange(min=0)
SHARE = FiniteRange(0, 1)
ABOVE_ZERO = FiniteRange(min=0, min_open=True)
DATA = click.Path(exists=True, path_type=Path)
TRACKERS = ("tensorboard", "wandb", "trackio", "comet_ml", "aim", "mlflow", "clearml", "dvclive", "swanlab")


def _read_settings(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    """The file's values become the defaults, so that the command line wins."""
    if path is None:
        return
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise click.BadParameter(f"{path} is not TOML in UTF-8: {error}.") from error
    by_key = {flag.lstrip("-"): option for option in context.command.params for flag in option.opts}
    by_key["files"] = by_key.pop("paths")
    defaults = {}
    for key, value in table.items():
        if (option := by_key.get(key.replace("_", "-"))) is None or option.is_eager:
            raise click.BadParameter(f"{path} has {key!r}, which is no option of coco-train.")
        # As text, a value is checked exactly as it would be on the command line.
        values = [os.path.expandvars(str(each)) for each in (value if isinstance(value, list) else [value])]
        many = option.multiple or option.nargs != 1
        if not many and len(values) != 1:
            raise click.BadParameter(f"in {path}, {key} takes one value.")
        defaults[str(option.name)] = values if many else values[0]
    context.default_map = defaults


def _list_methods(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        from .reporting import Table, write_report

        rows = [(name, entry.summary) for name, entry in METHODS.items()]
        objects = [{"method": name, "description": summary, "options": _flags_of(name)} for name, summary in rows]
        write_report(objects, [Table(["method", "description"], rows)], None)
        context.exit()


def _flags_of(method: str) -> list[str]:
    return ["--from" if name == "start_from" else f"--{name}".replace("_", "-") for name in METHODS[method].options]


def _exclusions(_: click.Context, __: click.Parameter, rules: tuple[str, ...]) -> tuple[str, ...]:
    if wrong := [rule for rule in rules if "=" not in rule]:
        raise click.BadParameter(f"{wrong[0]!r} is not FIELD=VALUE.")
    return rules


def _setting(flag: str, kind: Any, metavar: str | None, text: str) -> Callback:
    default = getattr(Settings, flag[2:].replace("-", "_"))
    return click.option(flag, type=kind, metavar=metavar, default=default, help=text)


def given_options(context: click.Context, options: dict[str, Any]) -> dict[str, Any]:
    """What the user left out may come from the preset or from --from."""
    source_of = context.get_parameter_source
    return {name: value for name, value in options.items() if source_of(name) != ParameterSource.DEFAULT}


_target = _setting("--target", Name("label", "generator"), "FIELD", "What to learn: label, generator or any field.")
_start_from = click.option(
    "--from", "start_from", type=MODEL, metavar="MODEL", help="Train this model further. It needs an encoder."
)
_main = option_group(
    None,
    click.option("-o", "--output", type=click.Path(path_type=Path), required=True, help="The model folder to make."),
    click.option(
        "--valid", type=DATA, multiple=True, help="Texts to choose the epoch on.  [default: 15% of the groups]"
    ),
    _setting("--method", click.Choice(list(METHODS)), "NAME", "CoCo, or one of the others in --list-methods."),
    click.option(
        "--list-methods",
        is_flag=True,
        is_eager=True,
        expose_value=False,
        callback=_list_methods,
        help="Describe the methods and exit.",
    ),
    _target,
    _start_from,
    click.option(
        "--settings",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        is_eager=True,
        expose_value=False,
        callback=_read_settings,
        help="A TOML file of these options, with the inputs as files.",
    ),
    overwrite_option,
    click.option("--resume", is_flag=True, help="Carry on from where an interrupted run stopped, if there was one."),
)
_corpus = option_group(
    "Data",
    class_map_option,
    click.option(
        "--exclude", multiple=True, metavar="FIELD=VALUE", callback=_exclusions, help="Leave these records out."
    ),
    _setting("--balance", str, "FIELD", "Even out how the classes differ in this field, such as domain."),
)
_drawing = option_group(
    "Data",
    click.option("--detect-first", is_flag=True, help="Put human against machine before telling generators apart."),
    _setting("--augment", SHARE, "SHARE", "Of the texts, how many get words dropped, added or misspelt."),
    _setting("--splice", SHARE, "SHARE", "Of the crops, how many join two texts, to learn a logit for each token."),
    _setting(
        "--mine", SHARE, "SHARE", "Of the weight, how much goes to texts that mislead a model new to their source."
    ),
)
_seed = option_group(
    "Data", _setting("--seed", COUNT, "N", "For the split, the first weights and the order of the texts.")
)
_encoder = option_group(
    "Encoder and graph",
    _setting(
        "--preset", click.Choice(list(PRESETS)), None, "The defaults of the options below.  [default: the device's]"
    ),
    _setting("--encoder", NameOrPath(ROBERTA), "NAME", f"A hub name or a folder.  [default: {ROBERTA}]"),
    _setting("--revision", str, "COMMIT", "The encoder's revision on the hub."),
    _setting("--layers", COUNT, "N", "Keep the encoder's first N layers; 0 keeps all."),
    _setting("--frozen-layers", COUNT, "N", "Leave the first N of them untrained."),
    _setting("--lora-rank", COUNT, "N", "The rank of LoRA; 0 trains the weights themselves."),
    click.option("--dropout/--no-dropout", default=None, help="Whether dropout is on in training."),
    _setting("--pooling", click.Choice(["mean", "first"]), None, "The text vector: the tokens' mean, or [CLS]."),
    _setting("--max-tokens", click.IntRange(min=8), "N", "The longest crop in training and window in scoring."),
    _setting("--min-tokens", COUNT, "N", "The shortest crop; 0 trains on the start of each text."),
    ner_option,
    inner_option,
)
_others = option_group(
    "Other methods",
    click.option(
        "--llm",
        type=NameOrPath("gpt2", "distilgpt2", "t5-small"),
        multiple=True,
        metavar="NAME",
        help="The language model that scores; given again, the method's second one.  [default: gpt2]",
    ),
    _setting("--perturbations", click.IntRange(min=2), "N", "For detectgpt: reworded copies of each window."),
    _setting("--vectors", click.Path(exists=True, dir_okay=False), "FILE", "Word vectors to start from, as in GloVe."),
    _setting("--tagger", NameOrPath(), "NAME", "The spaCy pipeline that tags parts of speech."),
)
_loop = option_group(
    "Training loop",
    _setting("--epochs", POSITIVE, "N", "The most epochs."),
    _setting("--minutes", ABOVE_ZERO, "N", "The most minutes for the epochs."),
    _setting("--epoch-size", COUNT, "N", "End an epoch after N crops, if the texts hold more; 0 never does."),
    _setting("--valid-size", COUNT, "N", "Judge an epoch on at most N texts; 0 takes all."),
    _setting("--patience", POSITIVE, "N", "Stop after N epochs without a better one."),
    _setting("--batch-size", POSITIVE, "N", "Crops in a batch, over all processes."),
    _setting("--learning-rate", ABOVE_ZERO, "RATE", "That of the encoder, or of the word vectors."),
    _setting("--head-learning-rate", ABOVE_ZERO, "RATE", "That of the layers above."),
    _setting(
        "--schedule",
        click.Choice(["linear", "restarts", "constant"]),
        None,
        "linear warms up and falls to 0; restarts does so in each epoch.",
    ),
    _setting("--weight-decay", FiniteRange(min=0), "RATE", "AdamW's."),
    device_option,
    precision_option,
    click.option("--log-with", type=click.Choice(TRACKERS), multiple=True, help="Also log each epoch to this tracker."),
    _setting("--checkpoint-seconds", FiniteRange(min=0), "N", "Time between checkpoints."),
)
_contrast = option_group(
    "Contrastive loss",
    _setting("--alpha", SHARE, "SHARE", "The contrastive loss's share of the whole."),
    _setting("--tau", ABOVE_ZERO, "T", "The contrastive loss's temperature."),
    click.option("--centre/--no-centre", default=None, help="Whether that loss sees vectors less their mean."),
    _setting("--momentum", SHARE, "M", "The key encoder's.  [default: 1 - 10/steps]"),
    _setting("--keys-per-step", COUNT, "N", "New keys for the memory bank; 0 takes a whole batch."),
    _setting("--bank-size", POSITIVE, "N", "The most keys in the memory bank."),
)
_finish = option_group(
    "Blending and thresholds",
    _setting("--blend", MODEL, "MODEL", "Mix this model's logits into the new one's."),
    _setting("--blend-share", FiniteRange(0, 1, max_open=True), "SHARE", "Its share.  [default: the best on valid]"),
    click.option(
        "--calibration", type=DATA, multiple=True, help="Human texts to set thresholds on, as coco-calibrate does."
    ),
    _setting(
        "--calibration-share",
        FiniteRange(0, 0.9),
        "SHARE",
        "Of the training groups, how many to set aside for that.",
    ),
    _setting("--fpr", RATE, "RATE", "The share of human texts that may be flagged.  [default with calibration: 0.01]"),
    _setting("--calibration-size", COUNT, "N", "Calibrate on at most N texts of each band of length; 0 takes all."),
    _setting("--headroom", FiniteRange(min=1), "FACTOR", "Aim at --fpr divided by this, to allow for unseen genres."),
)
train_options = option_group(None, _main, _corpus, _drawing, _seed, _encoder, _others, _loop, _contrast, _finish)
# For coco-bench: what all its methods share, and what each may have of its own.
corpus_options = option_group(None, _target, _corpus)
method_options = option_group(
    None, _drawing, option_group("Encoder and graph", _start_from), _encoder, _others, _loop, _contrast
)
