"""Save the ensemble that the first repeat's validation rows recommend, from any pool."""

from typing import Any

import numpy as np

from ensel.core.metrics import METRICS
from ensel.core.outputs import Outputs
from ensel.diversity.decomposition import margins
from ensel.selection.searches.pruners import kappa_table
from ensel.studies.evaluation import near_best
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_labels

_MOST_DRAWN = 100  # Members in the kappa-error diagram, besides the chosen ones.


def run(job: Job) -> None:
    evaluations = [(names["pool"], cached.info) for names, cached in job.read_all("evaluate")]
    finalists = [row | {"pool": pool} for pool, info in evaluations for row in info["finalists"]]
    metric, n_rows = METRICS[job.settings["metric"]], evaluations[0][1]["validation_rows"]
    row = dict(near_best(finalists, metric, n_rows)[0])
    position = [pool for pool, _ in evaluations].index(row["pool"])
    record = row.pop("record") | {"dataset": job.names["dataset"], "pool": row["pool"]}
    record |= {key: value for key, value in row.items() if key.startswith(("validation_", "test_"))}

    model, oracle = None, job.read_all("oracle")[position][1]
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
