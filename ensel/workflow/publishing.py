"""Write tables, models and the report, without ever replacing a file that is not ensel's."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from ensel.core.files import atomic, write_text
from ensel.core.messages import listing
from ensel.workflow.fingerprints import digest, file_hash

_ADVICE = "Move it, or set `results` to another folder"


class Published:
    """Tracks the files that ensel wrote into a folder: for each rule, their names and hashes.

    With a storage plugin, a rule's outputs are copies in a ``mirror`` of the folder.
    """

    def __init__(self, folder: Path, mirror: Path | None = None) -> None:
        self.folder = folder
        self._folders = {folder, mirror or folder}
        self._listing = folder / ".published.json"
        self._hashes: dict[str, dict[str, list[str]]] = {}
        if self._listing.is_file():
            self._hashes = json.loads(self._listing.read_bytes())
        else:
            for rule, names in _named_by_run(folder).items():
                self._hashes[rule] = {n: [file_hash(folder / n)] for n in filter(self._has, names)}

    @property
    def names(self) -> list[str]:
        return [name for files in self._hashes.values() for name in files]

    def check(self, rule: str, names: Iterable[str], inputs: Iterable[str] = ()) -> None:
        """Refuse if writing these files would lose one of the user's."""
        read = {Path(path).resolve() for path in inputs}
        for name in names:
            path = self.folder / name
            if path.resolve() in read:
                raise ValueError(f"{path} is an input, and a result would replace it. {_ADVICE}")
            if path.exists() and not self._is_unchanged(rule, name):
                raise ValueError(
                    f"{path} is not as ensel wrote it, and a result would replace it. {_ADVICE}"
                )

    def write(self, rule: str, files: Mapping[str, str | bytes], inputs: Iterable[str]) -> None:
        """Write a rule's files, and remove those that it wrote before and no longer does."""
        self.check(rule, files)
        earlier = [name for name in self._hashes.get(rule, ()) if self._is_unchanged(rule, name)]
        # Listed first, and with both hashes, so that the files stay ensel's if this is cut short.
        hashes = {name: [file_hash(self.folder / name)] for name in earlier}
        contents = {}
        for name, content in files.items():
            contents[name] = content.encode() if isinstance(content, str) else content
            hashes.setdefault(name, []).append(hashlib.sha256(contents[name]).hexdigest())
        write_text(self._listing, json.dumps(self._hashes | {rule: hashes}, indent=1))
        for folder, name in product(self._folders, contents):
            with atomic(folder / name) as scratch:
                scratch.write_bytes(contents[name])
        read = {Path(path).resolve() for path in inputs}
        for folder, name in product(self._folders, earlier):
            if name not in files and (folder / name).resolve() not in read:
                (folder / name).unlink(missing_ok=True)

    def delete(self, rule: str) -> None:
        """Delete the files that are still as a rule wrote them, and folders that this empties."""
        for name in self._hashes.get(rule, ()):
            path = self.folder / name
            if self._is_unchanged(rule, name):
                path.unlink()
            if path.parent != self.folder:
                with suppress(OSError):
                    path.parent.rmdir()
        if not any(map(self._has, self.names)):
            self._listing.unlink(missing_ok=True)

    def note_touched(self, jobs: list[str]) -> None:
        """Write into ``run.json`` which jobs' results were only declared to be current."""
        path = self.folder / "run.json"
        if self._is_unchanged("tables", path.name):
            text = json.dumps(json.loads(path.read_bytes()) | {"touched": jobs}, indent=1)
            self._hashes["tables"][path.name].append(hashlib.sha256(text.encode()).hexdigest())
            write_text(self._listing, json.dumps(self._hashes, indent=1))
            status = path.stat()
            write_text(path, text)
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def _has(self, name: str) -> bool:
        """Tell whether ``name`` is a file inside the folder."""
        path = self.folder / name
        return path.is_file() and ".." not in Path(name).parts and not Path(name).is_absolute()

    def _is_unchanged(self, rule: str, name: str) -> bool:
        """Tell whether a file is still as the rule wrote it."""
        hashes = self._hashes.get(rule, {}).get(name, ())
        return self._has(name) and file_hash(self.folder / name) in hashes


def check_same_study(folder: Path, datasets: Mapping[str, Mapping[str, Any]]) -> None:
    """Refuse a config that shares no data set with the run whose results are in a folder."""
    try:
        earlier = json.loads((folder / "run.json").read_bytes())["config"]["datasets"]
    except (OSError, ValueError, LookupError, TypeError):
        return
    if _identities(earlier).isdisjoint(_identities(datasets)):
        raise ValueError(
            f"{folder} holds the results of other data sets ({listing(earlier)}), which this run "
            "would delete. Set `results` to another folder, or remove that one"
        )


def _identities(datasets: Mapping[str, Mapping[str, Any]]) -> set[tuple[str, str]]:
    """Return what data sets are known by: their names, and their files or sources."""
    identities = {("name", name) for name in datasets}
    for data in datasets.values():
        files = filter(None, [data.get("path"), *data.get("predictions", ())])
        identities |= {("file", os.path.realpath(str(path))) for path in files}
        if data.get("source") or data.get("openml"):  # A source's options may choose its data.
            origin = {k: v for k, v in data.items() if k not in ("split", "subspace", "positive")}
            identities.add(("source", digest(origin)))
    return identities


def _named_by_run(folder: Path) -> dict[str, list[str]]:
    """Return the files that ``run.json`` and the report name, for a folder with no listing."""
    try:
        run = json.loads((folder / "run.json").read_bytes())
        names = [f"{name}.csv" for name in run["tables"]]
        for ensemble in json.loads((folder / "recommended.json").read_bytes()).values():
            names += [ensemble["file"], ensemble["file"].replace(".skops", ".json")]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}
    report = folder / "report.html"
    page = report.read_text(encoding="utf-8", errors="replace") if report.is_file() else ""
    blocks = [f"figures/{name}.pdf" for name in re.findall(r'<figure id="figure-(.*?)"', page)]
    blocks += [f"tables/{name}.tex" for name in re.findall(r'<figure id="table-(.*?)"', page)]
    if blocks:
        blocks.append("report.html")
    names += ["run.json", "resolved-config.yaml", "recommended.json"]
    return {"tables": names, "report": blocks}
