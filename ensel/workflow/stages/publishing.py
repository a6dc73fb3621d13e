"""Putting files with fixed names into the results folder."""

import json
from collections.abc import Mapping
from pathlib import Path

from ensel.core.files import atomic, write_text
from ensel.workflow.job import Job, remove_superseded


def publish(job: Job, files: Mapping[str, str | bytes]) -> None:
    """Write the files, and remove those that this job wrote on earlier runs and no longer does.

    The job's stamped output vouches for them, so older stamps go first and the new one comes last.
    """
    folder, listing = Path(job.spec["folder"]), job.output.with_name("published.json")
    remove_superseded(job.output)
    earlier = set(json.loads(listing.read_text())) if listing.exists() else set()
    write_text(listing, json.dumps(sorted(earlier | set(files))))
    for name, content in files.items():
        with atomic(folder / name) as scratch:
            scratch.write_bytes(content.encode() if isinstance(content, str) else content)
    for name in earlier - set(files):
        if folder.resolve() in (folder / name).resolve().parents:
            (folder / name).unlink(missing_ok=True)
    write_text(listing, json.dumps(sorted(files)))
    job.write()
