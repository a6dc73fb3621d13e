"""Run a registered study on one pool."""

from typing import Any

import numpy as np

from ensel.data.splits import SPLITS
from ensel.studies.running import run_study
from ensel.workflow.job import Job
from ensel.workflow.stages.outputs_file import read_outputs


def run(job: Job, retrain: Any = None) -> None:
    name, options, objectives = (job.settings[key] for key in ("study", "options", "objectives"))
    found = {split: read_outputs(job, split, objectives) for split in SPLITS}
    splits = {split: outputs.widened() for split, outputs in found.items() if outputs}
    job.write(content=run_study(name, splits, np.random.default_rng(job.seed), options, retrain))
