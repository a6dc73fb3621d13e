"""Save the ensemble that the first repeat's validation rows recommend, from any pool."""

from dataclasses import replace
from typing import Any

import numpy as np

from ensel.core.outputs import Outputs
from ensel.data.encoding import group_codes
from ensel.data.splits import Folds
from ensel.diversity.decomposition import margins
from ensel.models.choice import Choice
from ensel.parts.metrics import get_metric
from ensel.selection.method import Method
from ensel.selection.searches.pruners import kappa_table
from ensel.studies.cross_validation import baseline_rule, contributions, cross_validate
from ensel.studies.evaluation import near_best
from ensel.workflow.cache import Cached
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_labels

_FOLDS = 5
_MOST_DRAWN = 100  # Members in the kappa-error diagram, besides the chosen ones.


def run(job: Job) -> None:
    evaluations = job.read_all("evaluate")
    finalists = [
        row | {"pool": names["pool"], "position": position}
        for position, (names, evaluation) in enumerate(evaluations)
        for row in evaluation.info["finalists"]
    ]
    metric = get_metric(job.settings["metric"])
    row = dict(near_best(finalists, metric, evaluations[0][1].info["validation_rows"])[0])
    position = row.pop("position")
    record = row.pop("record") | {"dataset": job.names["dataset"], "pool": row["pool"]}
    record |= {key: value for key, value in row.items() if key.startswith(("validation_", "test_"))}
    method = replace(evaluations[position][1].content[row.pop("method")], metric=metric.name)
    model, oracle = None, job.read_all("oracle")[position][1]
    soft = job.read_all("probabilities")[position][1] if row.pop("probabilities") else None
    row |= _judged(job, method, Choice.from_record(record), oracle, soft)
    row |= {key: record[key] for key in ("positive", "threshold")}
    if pools := job.read_all("pool"):
        from ensel.models.model_file import dump_model

        pool = pools[position][1].content.keep(row["members"])
        record["features"] = {member.name: list(member.columns) for member in pool.members}
        record["readings"] = {name: oracle.info["readings"][name] for name in pool.recipes}
        model = np.frombuffer(dump_model(pool, record), np.uint8)
    test = read_labels(oracle, "test").widened()
    job.write(
        {"record": record, "row": row | _diagrams(test, row["members"], np.array(row["weights"]))},
        model=model,
    )


def _judged(job: Job, method: Method, choice: Choice, oracle: Cached, soft: Cached | None) -> Any:
    """The method's cross-validation, and its members' worth, on all but the test rows."""

    def both(cached: Cached, key: str) -> Any:
        parts = [cached.get(split + key) for split in ("optimization", "validation")]
        return None if parts[0] is None else np.concatenate(parts)

    outputs = replace(
        read_labels(oracle, "optimization"),
        labels=both(oracle, "_labels"),
        y=both(oracle, "_y"),
        sample_weight=both(oracle, "_weights"),
        times=both(oracle, "_times"),
        probabilities=None if soft is None else both(soft, ""),
    )
    groups, rng = both(oracle, "_groups"), job.rng("folds")
    fold = group_codes(both(oracle, "_folds"), outputs.n_samples)
    drawn = (
        Folds.draw(outputs.y, _FOLDS, rng, groups, outputs.times) if fold is None else Folds(fold)
    )

    def choose(rows: Outputs, their_groups: Any) -> Choice:
        return method.choose(rows, job.rng("select"), groups=their_groups)

    found: dict[str, Any] = {"contributions": contributions(choice, outputs, method.judge)}
    try:
        found["cross_validated"] = cross_validate(choose, outputs, method.judge, drawn, rng, groups)
        found["cross_validated"]["all"]["fusion"] = baseline_rule(outputs)
    except ValueError as error:  # Too few rows, groups or classes for the folds.
        found["not_cross_validated"] = str(error)
    return found


def _diagrams(test: Outputs, members: list[int], weights: np.ndarray) -> dict[str, Any]:
    """What the report draws to show why the ensemble works."""
    drawn = np.union1d(members[:_MOST_DRAWN], np.arange(min(test.n_members, _MOST_DRAWN)))
    outputs, (first, second) = test.members(drawn), np.triu_indices(len(drawn), 1)
    chosen, shares = np.isin(drawn, members), np.linspace(0, 1, 101)
    return {
        "pairs": {
            "kappa": kappa_table(outputs)[first, second].round(3).tolist(),
            "error": ((outputs.errors[first] + outputs.errors[second]) / 2).round(4).tolist(),
            "chosen": (chosen[first] & chosen[second]).astype(int).tolist(),
        },
        "margins": {
            "pool": np.quantile(margins(test), shares).round(3).tolist(),
            "chosen": np.quantile(margins(test.members(members, weights)), shares)
            .round(3)
            .tolist(),
        },
    }
