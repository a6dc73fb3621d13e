"""Measure the members, for searches whose costs are in real units."""

from ensel.pools.costs import UNITS, measure_costs
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_pool


def run(job: Job) -> None:
    cached = job.read("pool")
    pool = read_pool(job)
    table = job.read("fetch").content.iloc[cached.get("trained_on")]
    proba = cached.get("out_of_fold") is not None and not pool.target.is_regression
    job.write(**{unit: measure_costs(pool, table, unit, proba) for unit in UNITS})
