"""Locate the workflow's files, and make safe file names from users' names."""

import hashlib
import re
from pathlib import Path

PACKAGE = Path(__file__).absolute().parent.parent
STATE = Path(".snakemake", "ensel")


def workflow_root() -> Path:
    """Return the Snakefile's folder: the checkout, or the copy inside an installed package."""
    shipped = PACKAGE / "shipped"
    return shipped if (shipped / "Snakefile").is_file() else PACKAGE.parent


def cache_path(results: str, job: str) -> str:
    """Return the path of a job's file, as its rule declares it."""
    return f"{results}/cache/{job}.npz"


def published_folder(results: str, partial: bool) -> Path:
    return Path(results, "partial") if partial else Path(results)


def presets() -> dict[str, Path]:
    """Return the shipped configs by name."""
    paths = sorted((workflow_root() / "config").glob("*.yaml"))
    return {"demo" if path.stem == "config" else path.stem: path for path in paths}


def profiles() -> dict[str, Path]:
    """Return the shipped Snakemake profiles by name."""
    return {path.name: path for path in sorted((workflow_root() / "config" / "profiles").iterdir())}


def locate_plugin(reference: str) -> str:
    """Resolve a plugin's path, so that a shipped preset's is found from any directory."""
    shipped = workflow_root() / reference
    if reference.startswith("config/") and shipped.is_file() and not Path(reference).exists():
        return str(shipped)
    return reference


def safe_name(name: str) -> str:
    """Return ``name`` if any file system and shell takes it, or else a distinct stand-in.

    >>> safe_name("churn"), safe_name("../a b")
    ('churn', 'a_b-4bc9c733')
    """
    if re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,39}", name):
        return name
    readable = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:32] or "name"
    return f"{readable}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}"


def dataset_name(path: str) -> str:
    """Name a data set after its file."""
    return Path(path).name.split(".")[0] or "data"
