"""Show the recommended ensemble's errors, curves and calibration on the test rows."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ensel.report.blocks import Answer, Figure, ReportTable, number, percent
from ensel.report.drawing import BLUE, GREY, ORANGE, canvas, short
from ensel.workflow.locations import safe_name

_MOST_CLASSES = 12  # In a whole matrix.
_MOST_CONFUSIONS = 12


def blocks(answer: Answer) -> list[ReportTable | Figure]:
    """Return a classifier's confusion matrix and curves, or a regressor's error plots."""
    if answer.classes:
        if "confusion" not in answer.ensemble:  # Open answers have no classes.
            return [_curves(answer)]
        return [_confusion(answer), _curves(answer)]
    return [_prediction_error(answer)]


def _prediction_error(answer: Answer) -> Figure:
    """Plot true against predicted values, and a histogram of the errors."""
    y_true, y_pred = (np.array(answer.ensemble["fit"][key]) for key in ("true", "said"))
    figure, (scatter, errors) = canvas(2, 2.9)
    scatter.plot(y_pred, y_true, ".", ms=3, mew=0, color=BLUE)
    ends = [y_pred.min(), y_pred.max()]
    scatter.plot(ends, ends, ":", color=GREY)
    scatter.set(title="True against predicted", xlabel="predicted", ylabel="true")
    errors.hist(y_pred - y_true, bins=min(40, len(y_true) // 4 + 1), color=BLUE)
    errors.set(title="Errors", xlabel="predicted minus true", ylabel="rows")
    caption = (
        f"{len(y_true)} test rows of {answer.dataset}. If the model is calibrated, the dots "
        "scatter evenly around the line."
    )
    return Figure(f"fit.{safe_name(answer.dataset)}", caption, figure)


def _confusion(answer: Answer) -> ReportTable:
    """Tabulate the confusion matrix or, with many classes, only its largest errors."""
    name = f"confusion.{safe_name(answer.dataset)}"
    title = f"Test rows of {answer.dataset}"
    cells = pd.DataFrame(answer.ensemble["confusion"], columns=["true", "predicted", "rows"])
    classes = [str(label) for label in answer.classes]
    # Classes that occur only in the test rows have codes past the last, and share one row.
    cells["true"] = cells["true"].clip(upper=len(classes))
    labels = np.array([*classes, "(not in training)"], dtype=object)
    totals = cells.groupby("true")["rows"].sum()
    if len(classes) > _MOST_CLASSES:
        wrong = cells[cells["true"] != cells["predicted"]].nlargest(_MOST_CONFUSIONS, "rows")
        shares = wrong["rows"] / wrong["true"].map(totals)
        table = {"True class": labels[wrong["true"]], "Predicted": labels[wrong["predicted"]]}
        table |= {"Rows": wrong["rows"].to_numpy(), "Of that class": list(map(percent, shares))}
        caption = f"{title}: the largest cells of the confusion matrix, off its diagonal."
        return ReportTable(name, caption, pd.DataFrame(table), labels=2)
    matrix = cells.pivot_table("rows", "true", "predicted", "sum", fill_value=0)
    matrix = matrix.reindex(columns=range(len(classes)), fill_value=0)
    correct = cells[cells["true"] == cells["predicted"]].set_index("true")["rows"]
    recall = [percent(correct.get(code, 0) / total, 1) for code, total in totals.items()]
    table = matrix.set_axis([f"Predicted {label}" for label in classes], axis=1).assign(
        Recall=recall
    )
    table.insert(0, "True class", labels[matrix.index])
    return ReportTable(name, f"{title}: the confusion matrix.", table)


def _curves(answer: Answer) -> Figure:
    """Plot the effect of a threshold on the probability, and the calibration curve."""
    # The weighted counts of true and false positives, as the threshold falls. Without a positive
    # class, they count right and wrong predictions.
    tp, fp = (np.array(answer.ensemble["curve"][key]) for key in ("hits", "misses"))
    if "decided" in answer.ensemble:  # There is a positive class.
        figure, (roc, precision, calibration) = canvas(3, 2.7)
        _draw_thresholds(roc, precision, tp, fp, answer.ensemble["decided"])
        event = short(answer.ensemble["positive"], 20)
        rule = "as the likeliest class"
        if answer.ensemble["threshold"] is not None:
            rule = f"from a threshold of {number(answer.ensemble['threshold'])}"
        text = f"The curves span all thresholds. At the dot, the model predicts {event} {rule}."
    else:
        figure, (accuracy, calibration) = canvas(2, 2.7)
        accuracy.plot((tp + fp) / (tp[-1] + fp[-1]), tp / (tp + fp), color=BLUE)
        accuracy.set(title="Accuracy on the most confident rows", xlim=(0, 1.02))
        accuracy.set(xlabel="share of rows kept", ylabel="accuracy")
        accuracy.set_ylim(top=min(accuracy.get_ylim()[1], 1.005))
        event = "the predicted class"
        text = "A threshold on the model's probability trades rows for accuracy."
    _draw_calibration(calibration, pd.DataFrame(answer.ensemble["calibration"]), event)
    caption = (
        f"Test rows of {answer.dataset}. {text} If the probabilities are right, most calibration "
        "dots lie within their grey bars."
    )
    return Figure(f"curves.{safe_name(answer.dataset)}", caption, figure)


def _draw_thresholds(
    roc: Axes, precision: Axes, tp: np.ndarray, fp: np.ndarray, counts_at_threshold: list[float]
) -> None:
    """Draw the ROC and precision-recall curves, with a dot at the model's threshold."""
    # At the lowest threshold every row is predicted positive, so the last counts are the totals.
    positives, negatives = tp[-1] or 1, fp[-1] or 1
    roc.plot([0, *fp / negatives], [0, *tp / positives], color=BLUE)
    roc.plot([0, 1], [0, 1], ":", color=GREY)
    precision.plot(tp / positives, tp / (tp + fp), color=BLUE)
    model_tp, model_fp = counts_at_threshold
    roc.plot(model_fp / negatives, model_tp / positives, "o", color=ORANGE)
    if model_tp + model_fp:
        precision.plot(model_tp / positives, model_tp / (model_tp + model_fp), "o", color=ORANGE)
    roc.set(title="ROC", xlabel="false positive rate", ylabel="recall")
    precision.set(title="Precision and recall", xlabel="recall", ylabel="precision")
    precision.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))


def _draw_calibration(axes: Axes, bins: pd.DataFrame, event: str) -> None:
    """Draw each bin's observed frequency against its mean predicted probability."""
    proba = bins["said"]
    spread = 2 * np.sqrt(proba * (1 - proba) / bins["rows"])  # Two standard errors of a share.
    axes.plot([0, 1], [0, 1], ":", color=GREY)
    axes.vlines(proba, (proba - spread).clip(0), (proba + spread).clip(0, 1), color=GREY, lw=1)
    axes.plot(proba, bins["happened"], "o-", ms=4, lw=0.8, color=BLUE)
    axes.set(title="Calibration", xlabel=f"probability of {event}", ylabel="observed frequency")
