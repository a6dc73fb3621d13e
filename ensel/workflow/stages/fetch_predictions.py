"""Read a user's predictions."""

from ensel.data.predictions.loading import load_pool
from ensel.workflow.job import Job


def run(job: Job) -> None:
    outputs, members, groups, folds, layout = load_pool(job.settings["predictions"], job.settings)
    assert outputs.classes is not None
    job.write(
        {
            "classes": outputs.classes.tolist(),
            "members": members.names,
            "label_members": members.label_members,
            "forms": members.forms,
            "layout": layout,
            "given_probabilities": outputs.probabilities is not None,
        },
        y=outputs.y,
        groups=groups,
        weights=outputs.sample_weight,
        folds=folds,
        times=outputs.times,
        labels=outputs.labels,
        probabilities=outputs.probabilities,
    )
