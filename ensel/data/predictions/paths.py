"""The files of predictions that a user's paths stand for, and the names of their models."""

import glob
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from ensel.core.messages import listing
from ensel.data.tables.readers import PARQUET, plain_name

_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".arff", ".xlsx", ".xlsm", ".npy", ".npz")


def prediction_files(paths: Iterable[str], others: Iterable[str | None] = ()) -> list[str]:
    """Return the paths, with each pattern as its matches and each folder as the tables in it.

    A folder holds a file or a folder for each member. The ``others``, such as the file of labels,
    may lie there too.
    """
    passed_over = {Path(other).resolve() for other in others if other}
    places = [match for path in paths for match in _matching(path)]
    files = []
    for place in places:
        if not Path(place).is_dir() or _is_one_table(Path(place)):
            files.append(place)
        elif len(places) == 1:
            files += _of_pool(Path(place), passed_over)
        else:
            files.append(_of_member(Path(place), passed_over))
    return files


def _is_one_table(folder: Path) -> bool:
    """Tell whether a folder holds the parts of one Parquet table, and not each member's file."""
    are_parts = any(folder.glob("part[-.]*.parquet")) or any(folder.glob("*=*/*.parquet"))
    return folder.suffix.lower() in PARQUET or are_parts


def _matching(pattern: str) -> list[str]:
    matches = [] if Path(pattern).exists() else glob.glob(pattern)  # noqa: PTH207
    return sorted(matches) or [pattern]


def _of_pool(folder: Path, passed_over: Collection[Path]) -> list[str]:
    tables = _tables(folder, passed_over)
    inside = [inner for inner in _entries(folder) if str(inner) not in tables]
    members = [inner for inner in inside if _tables(inner, passed_over)]
    if tables and members:
        raise ValueError(
            f"{folder} holds tables, and so does {members[0]}. Name the files, as in {folder}/*.csv"
        )
    if not tables and not members:
        raise ValueError(f"{folder} holds no file of predictions ({', '.join(_SUFFIXES)})")
    return tables or [_of_member(inner, passed_over) for inner in members]


def _of_member(folder: Path, passed_over: Collection[Path]) -> str:
    """Return the one table in a member's folder. A second might be of other rows, so is refused."""
    tables = _tables(folder, passed_over)
    if len(tables) != 1:
        raise ValueError(
            f"a member's folder must hold one table, but {folder} has {listing(tables) or 'none'}. "
            "Name the files, as in */oof.csv"
        )
    return tables[0]


def _tables(folder: Path, passed_over: Collection[Path]) -> list[str]:
    return [
        str(path)
        for path in _entries(folder)
        if plain_name(path).suffix.lower() in _SUFFIXES and path.resolve() not in passed_over
    ]


def _entries(folder: Path) -> list[Path]:
    """List a folder in order, without its hidden entries. A file has none."""
    return sorted(folder.glob("[!.]*"))


def member_names(paths: Sequence[str], wanted: Collection[str]) -> list[str]:
    """Name each file's model. A ``wanted`` member may also be found by the file's folder."""
    names: dict[str, str] = {}
    for path, name in zip(paths, _distinct_names(paths), strict=True):
        folder = Path(path).absolute().parent.name
        if folder in wanted and name not in wanted:
            name = folder
        if name in names:
            raise ValueError(
                f"{names[name]} and {path} could both be the member {name!r}: give only one of them"
            )
        names[name] = path
    return list(names)


def _distinct_names(paths: Sequence[str]) -> list[str]:
    """Return the files' names or, if those repeat, as much of their paths as tells them apart."""
    stems = [plain_name(path).absolute().with_suffix("") for path in paths]
    if len(set(stems)) < len(stems):
        raise ValueError("two of the prediction files have the same name: give each model once")
    if len({stem.name for stem in stems}) == len(stems):
        return [stem.name for stem in stems]
    if len({stem.name for stem in stems}) == 1:
        stems = [stem.parent for stem in stems]
    return [stem.relative_to(os.path.commonpath(stems)).as_posix() for stem in stems]
