"""How the recommended ensemble behaves on the test rows: its errors, curves and calibration."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ensel.report.blocks import Answer, Figure, Table, number, percent
from ensel.report.drawing import BLUE, GREY, ORANGE, canvas, short
from ensel.workflow.locations import safe_name

_MOST_CLASSES = 12  # In a whole matrix.
_MOST_CONFUSIONS = 12


def blocks(one: Answer) -> list[Table | Figure]:
    if one.classes:
        return [_confusion(one), _curves(one)]
    return [_fit(one)]


def _fit(one: Answer) -> Figure:
    true, said = (np.array(one.ensemble["fit"][key]) for key in ("true", "said"))
    figure, (scatter, errors) = canvas(2, 2.9)
    scatter.plot(said, true, ".", ms=3, mew=0, color=BLUE)
    ends = [said.min(), said.max()]
    scatter.plot(ends, ends, ":", color=GREY)
    scatter.set(title="True against predicted", xlabel="predicted", ylabel="true")
    errors.hist(said - true, bins=min(40, len(true) // 4 + 1), color=BLUE)
    errors.set(title="Errors", xlabel="predicted less true", ylabel="rows")
    caption = (
        f"{len(true)} test rows of {one.dataset}. If the model is calibrated, the dots scatter "
        "evenly around the line."
    )
    return Figure(f"fit.{safe_name(one.dataset)}", caption, figure)


def _confusion(one: Answer) -> Table:
    name = f"confusion.{safe_name(one.dataset)}"
    title = f"Test rows of {one.dataset}"
    cells = pd.DataFrame(one.ensemble["confusion"], columns=["true", "said", "rows"])
    classes = [str(label) for label in one.classes]
    cells["true"] = cells["true"].clip(upper=len(classes))
    labels = np.array([*classes, "(not in training)"], dtype=object)
    totals = cells.groupby("true")["rows"].sum()
    if len(classes) > _MOST_CLASSES:
        wrong = cells[cells["true"] != cells["said"]].nlargest(_MOST_CONFUSIONS, "rows")
        shares = wrong["rows"] / wrong["true"].map(totals)
        table = {"True class": labels[wrong["true"]], "Predicted": labels[wrong["said"]]}
        table |= {"Rows": wrong["rows"].to_numpy(), "Of that class": list(map(percent, shares))}
        caption = f"{title}: the largest cells of the confusion matrix, off its diagonal."
        return Table(name, caption, pd.DataFrame(table), labels=2)
    matrix = cells.pivot_table("rows", "true", "said", "sum", fill_value=0)
    matrix = matrix.reindex(columns=range(len(classes)), fill_value=0)
    right = cells[cells["true"] == cells["said"]].set_index("true")["rows"]
    recall = [percent(right.get(code, 0) / total, 1) for code, total in totals.items()]
    table = matrix.set_axis([f"Said {label}" for label in classes], axis=1).assign(Recall=recall)
    table.insert(0, "True class", labels[matrix.index])
    return Table(name, f"{title}: the confusion matrix.", table)


def _curves(one: Answer) -> Figure:
    hits, misses = (np.array(one.ensemble["curve"][key]) for key in ("hits", "misses"))
    if "decided" in one.ensemble:  # There is a positive class.
        figure, (roc, precision, calibration) = canvas(3, 2.7)
        _draw_thresholds(roc, precision, hits, misses, one.ensemble["decided"])
        event = short(one.ensemble["positive"], 20)
        rule = "as the likeliest class"
        if one.ensemble["threshold"] is not None:
            rule = f"from a threshold of {number(one.ensemble['threshold'])}"
        text = f"The curves span all thresholds. At the dot, the model says {event} {rule}."
    else:
        figure, (sure, calibration) = canvas(2, 2.7)
        sure.plot((hits + misses) / (hits[-1] + misses[-1]), hits / (hits + misses), color=BLUE)
        sure.set(title="If only the surest rows are answered", xlim=(0, 1.02))
        sure.set(xlabel="share of rows answered", ylabel="accuracy")
        sure.set_ylim(top=min(sure.get_ylim()[1], 1.005))
        event = "the answer"
        text = "A threshold on the model's probability trades rows for accuracy."
    _draw_calibration(calibration, pd.DataFrame(one.ensemble["calibration"]), event)
    caption = (
        f"Test rows of {one.dataset}. {text} If the probabilities are right, most calibration "
        "dots lie within their grey bars."
    )
    return Figure(f"curves.{safe_name(one.dataset)}", caption, figure)


def _draw_thresholds(
    roc: Axes, precision: Axes, hits: np.ndarray, misses: np.ndarray, decided: list[float]
) -> None:
    positives, negatives = hits[-1] or 1, misses[-1] or 1
    roc.plot([0, *misses / negatives], [0, *hits / positives], color=BLUE)
    roc.plot([0, 1], [0, 1], ":", color=GREY)
    precision.plot(hits / positives, hits / (hits + misses), color=BLUE)
    hit, missed = decided
    roc.plot(missed / negatives, hit / positives, "o", color=ORANGE)
    if hit + missed:
        precision.plot(hit / positives, hit / (hit + missed), "o", color=ORANGE)
    roc.set(title="ROC", xlabel="false alarm rate", ylabel="recall")
    precision.set(title="Precision and recall", xlabel="recall", ylabel="precision")
    precision.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))


def _draw_calibration(axes: Axes, bins: pd.DataFrame, event: str) -> None:
    said = bins["said"]
    spread = 2 * np.sqrt(said * (1 - said) / bins["rows"])  # Two standard errors of a share.
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.vlines(said, (said - spread).clip(0), (said + spread).clip(0, 1), color=GREY, lw=1)
    axes.plot(said, bins["happened"], "o-", ms=4, lw=0.8, color=BLUE)
    axes.set(title="Calibration", xlabel=f"probability of {event}", ylabel="how often true")
