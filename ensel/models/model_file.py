"""Exported models: a skops file, with its JSON record inside and beside it."""

import io
import json
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ensel.core.messages import listing
from ensel.models.choice import Choice
from ensel.models.ensemble import Ensemble
from ensel.pools.pool import Member, Pool

_RECORD = "ensel.json"
ALLOWED_TYPES = (
    "ensel.pools.discriminant.QuadraticDiscriminant",
    "ensel.pools.fitting.CodedLabels",
    "ensel.pools.kernel_model.KernelModel",
    "ensel.pools.trees.FlatTrees",
    "ensel.pools.neighbours.NearestNeighbours",
    "ensel.pools.networks.Network",
    "numpy.dtype",
    "sklearn.tree._tree.Tree",
)
"""What a model may hold, besides the types that skops itself trusts."""


def dump_model(pool: Pool, record: dict[str, Any]) -> bytes:
    """The file's content. Only the learners are objects; the rest is plain data."""
    import skops.io

    members = [vars(replace(member, drawn=None)) for member in pool.members]
    buffer = io.BytesIO()
    skops.io.dump(
        {"members": members, "recipes": pool.recipes},
        buffer,
        compression=zipfile.ZIP_DEFLATED,
        compresslevel=1,
    )
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(_RECORD, json.dumps(record))
    return buffer.getvalue()


def load_model(path: str | Path, trust: Collection[str] = ()) -> Ensemble:
    """Load an exported ensemble as a classifier of data frames.

    ``trust`` names further types that the file may hold, such as a plugin's learner.
    """
    import skops.io

    try:
        with zipfile.ZipFile(path) as archive:
            record = json.loads(archive.read(_RECORD))
            if archive.testzip():
                raise ValueError("it is damaged")
        choice, needed = Choice.from_record(record), record["versions"]["scikit-learn"]
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
        raise ValueError(f"{path} is not a model that ensel can load: {error}") from None
    if needed.split(".")[:2] != version("scikit-learn").split(".")[:2]:
        raise ValueError(
            f"{path} needs scikit-learn {needed}, but {version('scikit-learn')} is installed: "
            f"pip install scikit-learn=={needed}, or export the model again"
        )
    trusted = [*ALLOWED_TYPES, *trust]
    if others := sorted(set(skops.io.get_untrusted_types(file=path)) - set(trusted)):
        raise ValueError(
            f"{path} holds types that are not on the allowed list: {listing(others, 20)}. "
            f"If you trust its maker, add {' '.join(f'--trust {name}' for name in others)}"
        )
    try:
        content = skops.io.load(path, trusted=trusted)
    except ImportError as error:
        raise ValueError(f"{path} needs {error.name}: install it, or pass --plugin") from error
    members = [Member(**member) for member in content["members"]]
    ensemble = Ensemble(Pool(members, choice.classes, content["recipes"]), choice)
    ensemble.record_ = record
    return ensemble
