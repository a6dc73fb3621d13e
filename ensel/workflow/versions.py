"""The software that a run uses."""

import platform
import re
from importlib import metadata


def versions() -> dict[str, str]:
    """The installed version of Python, ensel and each library that ensel requires."""
    required = [line for line in metadata.requires("ensel") or () if "extra ==" not in line]
    names = ["ensel", *(re.split(r"[^\w.-]", line)[0] for line in required)]
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in names}


def environment() -> dict[str, object]:
    """Those libraries as a conda environment, which is the form that Snakemake records."""
    found = versions()
    pins = [f"{name}=={found[name]}" for name in found if name not in ("python", "ensel")]
    dependencies = [f"python={found['python']}", "pip", {"pip": pins}]
    return {"channels": ["conda-forge"], "dependencies": dependencies}
