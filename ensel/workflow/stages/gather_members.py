"""Make a pool of whole learners. They saw the same rows, and so encode them alike."""

from dataclasses import replace

import numpy as np

from ensel.workflow.job import Job


def run(job: Job) -> None:
    files = [cached for _, cached in job.read_all("member")]
    pools = [cached.content for cached in files]
    job.write(
        {"scale": None, "seconds": sum(cached.info["seconds"] for cached in files)},
        replace(pools[0], members=[pool.members[0] for pool in pools]),
        trained_on=files[0].get("trained_on"),
        judged=files[0].get("judged"),
        out_of_fold=np.stack([cached.get("out_of_fold") for cached in files], axis=1),
    )
