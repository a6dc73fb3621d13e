"""Run a registered study on one pool."""

from collections.abc import Callable

import numpy as np

from ensel.core.outputs import Outputs
from ensel.core.splits import SPLITS
from ensel.studies.running import run_study
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs


def run(job: Job, retrain: Callable[[float, np.random.Generator], Outputs] | None = None) -> None:
    settings = job.settings
    found = {split: read_outputs(job, split, settings["objectives"]) for split in SPLITS}
    splits = {split: outputs.widened() for split, outputs in found.items() if outputs}
    rng = np.random.default_rng(job.seed)
    job.write(content=run_study(settings["study"], splits, rng, settings["options"], retrain))
