"""Write tables, models and the report, without ever replacing a file that is not ensel's."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ensel.core.files import atomic, write_text
from ensel.workflow.fingerprints import file_hash

_ADVICE = "Move it, or set `results` to another folder"


class Published:
    """Tracks the files that ensel wrote into a folder: for each rule, their names and hashes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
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
        for name, content in contents.items():
            with atomic(self.folder / name) as scratch:
                scratch.write_bytes(content)
        read = {Path(path).resolve() for path in inputs}
        for name in earlier:
            if name not in files and (self.folder / name).resolve() not in read:
                (self.folder / name).unlink()

    def _has(self, name: str) -> bool:
        """Tell whether ``name`` is a file inside the folder."""
        path = self.folder / name
        return path.is_file() and ".." not in Path(name).parts and not Path(name).is_absolute()

    def _is_unchanged(self, rule: str, name: str) -> bool:
        """Tell whether a file is still as the rule wrote it."""
        hashes = self._hashes.get(rule, {}).get(name, ())
        return self._has(name) and file_hash(self.folder / name) in hashes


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
