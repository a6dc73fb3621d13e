"""Import plugins: files, modules and installed packages' entry points."""

import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path


def load(reference: str) -> str:
    """Import a ``.py`` file or a module, and return the module's name.

    A file's folder joins the import path, so a plugin can import the modules beside it.
    """
    path = Path(reference)
    is_file = path.suffix == ".py"
    if is_file and not path.is_file():
        raise ValueError(f"plugin {reference}: no such file")
    name, folder = reference, Path()
    if is_file:
        name, folder = path.stem, path.parent
    allow_local_imports(folder)
    try:
        spec = find_spec(name)
        if is_file and not (spec and spec.origin and path.samefile(spec.origin)):
            raise ImportError(f"it cannot be imported as {name!r}; rename the file")
        import_module(name)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"plugin {reference} failed to load: {cause}") from error
    return name


def allow_local_imports(folder: Path = Path()) -> None:
    """Let modules in a folder be imported, though never in place of an installed one."""
    if str(folder.absolute()) not in sys.path:
        sys.path.append(str(folder.absolute()))


@cache
def load_installed() -> None:
    """Import the modules that packages list under the entry point group ``ensel.plugins``."""
    from importlib.metadata import entry_points

    for entry in entry_points(group="ensel.plugins"):
        load(entry.module)


def describe(module: str) -> str:
    """Return the name by which messages call a plugin module."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if file and "." not in module and "__init__" not in file:
        return Path(file).name
    return module
