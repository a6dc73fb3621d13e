"""Make the members' errors and the ten pair tables, once for all searches.

A member's errors are its common errors with itself.
"""

from ensel.diversity.bits import common_errors
from ensel.diversity.names import MEASURES
from ensel.diversity.pairs import pair_table
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs

_MOST_MEMBERS = 1000  # Past this, a table is quicker to derive from the counts than to read.


def run(job: Job) -> None:
    arrays = {}
    for split in ("optimization", "validation", "test"):
        outputs = read_outputs(job, split)
        if outputs and not outputs.target.is_regression:
            arrays[f"{split}_common_errors"] = common_errors(outputs)
            for name in MEASURES if outputs.n_members <= _MOST_MEMBERS else ():
                arrays[f"{split}_{name}"] = pair_table(outputs, name)
    job.write(**arrays)
