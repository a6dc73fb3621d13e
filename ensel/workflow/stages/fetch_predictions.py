"""Read a user's predictions."""

from ensel.data.encoding import encode, group_codes
from ensel.data.mistakes import check_members
from ensel.data.predictions.own_predictions import read_predictions
from ensel.workflow.job import Job


def run(job: Job) -> None:
    settings = dict(job.settings)
    given = read_predictions(settings.pop("predictions"), **settings)
    outputs, classes = encode(given.values, given.y, given.classes)
    check_members(outputs, classes, given.names)
    job.write(
        {
            "classes": classes.tolist(),
            "members": given.names,
            "label_members": given.label_members,
            "given_probabilities": outputs.probabilities is not None,
        },
        y=outputs.y,
        groups=group_codes(given.groups, outputs.n_samples),
        labels=outputs.labels,
        probabilities=outputs.probabilities,
    )
