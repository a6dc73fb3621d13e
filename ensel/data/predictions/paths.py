"""The files of predictions that a user's paths stand for."""

import glob
from collections.abc import Collection, Iterable
from pathlib import Path

from ensel.core.messages import listing

_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".arff", ".xlsx", ".xlsm", ".npy", ".npz")


def prediction_files(paths: Iterable[str], others: Iterable[str | None] = ()) -> list[str]:
    """The paths, with each pattern as its matches and each folder as the tables in it.

    A folder holds a file or a folder for each member. The ``others``, such as the file of labels,
    may lie there too.
    """
    passed_over = {Path(other).resolve() for other in others if other}
    places = [match for path in paths for match in _matching(path)]
    files = []
    for place in places:
        if not Path(place).is_dir():
            files.append(place)
        elif len(places) == 1:
            files += _of_pool(Path(place), passed_over)
        else:
            files.append(_of_member(Path(place), passed_over))
    return files


def _matching(pattern: str) -> list[str]:
    matches = [] if Path(pattern).exists() else glob.glob(pattern)  # noqa: PTH207
    return sorted(matches) or [pattern]


def _of_pool(folder: Path, passed_over: Collection[Path]) -> list[str]:
    tables = _tables(folder, passed_over)
    members = [inner for inner in _entries(folder) if _tables(inner, passed_over)]
    if tables and members:
        raise ValueError(
            f"{folder} holds tables, and so does {members[0]}. Name the files, as in {folder}/*.csv"
        )
    if not tables and not members:
        raise ValueError(f"{folder} holds no file of predictions ({', '.join(_SUFFIXES)})")
    return tables or [_of_member(inner, passed_over) for inner in members]


def _of_member(folder: Path, passed_over: Collection[Path]) -> str:
    """A second table might be of other rows, and must not pass for another member."""
    tables = _tables(folder, passed_over)
    if len(tables) != 1:
        raise ValueError(
            f"a member's folder must hold one table, but {folder} has {listing(tables) or 'none'}. "
            "Name the files, as in */oof.csv"
        )
    return tables[0]


def _tables(folder: Path, passed_over: Collection[Path]) -> list[str]:
    from ensel.data.tables.readers import plain_name

    return [
        str(path)
        for path in _entries(folder)
        if plain_name(path).suffix.lower() in _SUFFIXES and path.resolve() not in passed_over
    ]


def _entries(folder: Path) -> list[Path]:
    """In order, and without hidden ones. A file has none."""
    return sorted(folder.glob("[!.]*"))
