"""Read a user's predictions."""

from ensel.data.predictions.files import Layout, from_files
from ensel.data.predictions.reader import read_for_selection
from ensel.workflow.job import Job


def run(job: Job) -> None:
    settings, layout = job.settings, Layout.of(job.settings)
    layout.labels = layout.labels and job.locate(layout.labels)
    paths = list(map(job.locate, settings["predictions"]))
    predictions = from_files(paths, layout, settings["numbers"])
    outputs, schema = read_for_selection(predictions, settings.get("positive"))
    job.write(
        outputs.target.record() | {"members": schema.names, "schema": schema.record()},
        **outputs.samples.arrays(),
        labels=outputs.labels,
        probabilities=outputs.probabilities,
        confidence=outputs.confidence,
    )
