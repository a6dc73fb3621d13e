"""``ensel score``."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ensel.cli import shared

if TYPE_CHECKING:
    import numpy as np

    from ensel.core.samples import Samples
    from ensel.models.choice import Choice


@click.command()
@click.argument("model", type=shared.FILE)
@shared.files
@click.option("--target", help="The column of true labels or values.  [default: as in training]")
@click.option("--labels", type=shared.TABLE, help="For a choice, a file that holds the target.")
@click.option("--metric", help="The score.  [default: the one that the model was selected for]")
@click.option("--group", help="A column whose rows belong together, for the interval.")
@shared.weight
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@shared.drop
@shared.trust
@shared.decimal
@shared.day_first
@shared.plugin
def score(
    model: str, files: Sequence[str], metric: str | None, as_json: bool, **options: Any
) -> None:
    """Judge a saved ensemble on labelled rows that it has not seen.

    MODEL and FILES are as for `ensel predict`, and FILES also holds the target.
    """
    from ensel.core.jackknife import score_interval
    from ensel.parts.metrics import get_metric
    from ensel.studies.explanation import against_constant

    read = _of_choice if Path(model).suffix.lower() == ".json" else _of_model
    choice, truth, proba = read(model, files, options)
    resolved = get_metric(metric or choice.metric)
    if resolved.is_regression != choice.target.is_regression:
        kind = "numbers" if choice.target.is_regression else "classes"
        raise ValueError(f"{model} predicts {kind}, which {resolved.name} cannot score")
    if choice.target.is_open and resolved.name != "accuracy":
        raise ValueError("open answers are right or wrong, so their metric must be accuracy")
    y_pred = choice.fitted.decide(proba)
    found: dict[str, Any] = {"metric": resolved.name, "rows": len(truth.y)}
    found["score"] = resolved.score(truth, proba, y_pred)
    found["interval"] = score_interval(resolved, truth, proba, y_pred)
    if not choice.target.is_open:
        found["constant"] = against_constant(truth, truth, proba, y_pred, resolved)
    if as_json:
        click.echo(json.dumps(found, ensure_ascii=False))
        return
    ends = ", 95% interval {:.4f} to {:.4f}".format(*found["interval"]) if found["interval"] else ""
    click.echo(f"{resolved.name} on {len(truth.y)} rows: {found['score']:.4f}{ends}")
    if constant := found.get("constant"):
        claim = "beats" if constant["verdict"] == "better" else "does not clearly beat"
        click.echo(
            f"It {claim} the best constant for these rows, which has {constant['score']:.4f}."
        )


def _of_choice(
    path: str, files: Sequence[str], options: dict[str, Any]
) -> "tuple[Choice, Samples, np.ndarray]":
    from dataclasses import replace

    from ensel.data.predictions.files import Layout, from_files
    from ensel.data.predictions.paths import prediction_files
    from ensel.data.predictions.reader import read_pool
    from ensel.models.choice import Choice

    choice = Choice.load(path)
    stated = {key: value for key, value in options.items() if value or value is False}
    layout = Layout.of(choice.layout | {"drop": None} | stated)
    layout.open_answers = choice.target.is_open
    files = prediction_files(files, [layout.labels])
    predictions = from_files(files, layout, choice.target.is_regression, wanted=choice.names or ())
    if choice.target.is_open:
        outputs = read_pool(predictions, schema=choice.schema)[0]
        choice.fitted = replace(choice.fitted, class_shares=outputs.class_shares)
        return choice, outputs.samples, choice.fuse(outputs)
    samples = predictions.samples
    truth = replace(
        samples, y=_codes(samples.target.decode(samples.y), choice), target=choice.target
    )
    return choice, truth, choice.fused(predictions)


def _of_model(
    path: str, files: Sequence[str], options: dict[str, Any]
) -> "tuple[Choice, Samples, np.ndarray]":
    from ensel.cli.predict import open_model
    from ensel.core.samples import ROW_OPTIONS
    from ensel.data.tables.readings import ROW_READERS, read_target
    from ensel.data.targets import make_samples
    from ensel.models.inputs import as_fitted

    model, table = open_model(path, files, options)
    table, choice = table.without_empty_rows(), model.choice
    if options["labels"]:
        raise click.UsageError("an exported model takes one table, which holds the target")
    if not (target := options["target"] or model.record_.get("target")):
        raise ValueError(f"{path} does not know its target's column: name it with --target")
    target = table.find(target, "target")
    y = read_target(table, target, True) if choice.target.is_regression else table.keys(target)
    named = {key: options[key] for key in ("group", "weight") if options[key]}
    columns = {ROW_OPTIONS[key]: ROW_READERS[key](table, name) for key, name in named.items()}
    others = [target, *named.values(), *options["drop"]]
    X = table if model.pool.recipes else as_fitted(table, model.record_, others)
    return choice, make_samples(_codes(y, choice), choice.target, columns), model._fused(X)


def _codes(y: "np.ndarray", choice: "Choice") -> "np.ndarray":
    """Code true labels as the model does. Classes that it does not know get codes past its own."""
    import pandas as pd

    from ensel.core.messages import listing
    from ensel.data.dataset import as_category

    if choice.target.is_regression:
        return y
    known, labels = as_category(choice.classes), as_category(y)
    new = labels[~labels.isin(known)].unique()
    if labels.isin(new).all() or set(map(str.casefold, new)) & set(known.str.casefold()):
        raise ValueError(f"the target has {listing(new)}, but the classes are {listing(known)}")
    return pd.Index([*known, *new]).get_indexer(pd.Index(labels))
