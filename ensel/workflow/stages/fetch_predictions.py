"""Read a user's predictions."""

from ensel.data.predictions.loading import load_pool
from ensel.workflow.job import Job


def run(job: Job) -> None:
    outputs, members, layout = load_pool(job.settings["predictions"], job.settings)
    job.write(
        {
            "classes": outputs.classes.tolist(),
            "members": members.names,
            "label_members": members.label_members,
            "forms": members.forms,
            "layout": layout,
            "given_probabilities": outputs.probabilities is not None,
        },
        **outputs.samples.arrays(),
        labels=outputs.labels,
        probabilities=outputs.probabilities,
    )
