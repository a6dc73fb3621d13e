"""Read a user's predictions."""

from ensel.data.own_predictions import read_predictions
from ensel.encoding import encode, group_codes
from ensel.workflow.job import Job


def run(job: Job) -> None:
    settings = dict(job.settings)
    given = read_predictions(settings.pop("predictions"), **settings)
    outputs, classes = encode(given.values, given.y, given.classes)
    job.write(
        {
            "classes": classes.tolist(),
            "members": given.names,
            "given_probabilities": outputs.probabilities is not None,
        },
        y=outputs.y,
        groups=group_codes(given.groups, outputs.n_samples),
        labels=outputs.labels,
        probabilities=outputs.probabilities,
    )
