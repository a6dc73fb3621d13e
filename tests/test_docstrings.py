"""All that is public has a NumPy-style docstring, and a place in the reference."""

import dataclasses
import inspect
import re

import pytest

import ensel
from ensel.models.ensemble import Ensemble, RegressionEnsemble
from ensel.results import Oracle, Results
from tests.helpers.runs import ROOT

EXPORTED = [getattr(ensel, name) for name in ensel.__all__ if name != "register"]
RETURNED = [Results, Oracle, Ensemble, RegressionEnsemble]


def is_public(name, thing):
    is_ours = (getattr(thing, "__module__", None) or "").startswith("ensel.")
    is_internal = name.startswith("_") or ":meta private:" in (thing.__doc__ or "")
    return inspect.isroutine(thing) and is_ours and not is_internal


def public():
    """Functions, decorators, classes and their methods, by name."""
    found = {thing.__qualname__: thing for thing in EXPORTED + RETURNED}
    for owner in [ensel.register, *filter(inspect.isclass, EXPORTED + RETURNED)]:
        for name, thing in inspect.getmembers(owner, callable):
            if is_public(name, thing):
                found[thing.__qualname__] = thing
    return found


def sections(thing):
    """The text under each heading of a docstring."""
    _, *parts = re.split(r"^(\w+)\n-+\n", inspect.cleandoc(thing.__doc__ or ""), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def listed(section):
    """The names that head a section's entries, as in ``size, budget : int``."""
    heads = re.findall(r"^\S[^:\n]*", section, flags=re.M)
    return {name.strip("* ") for head in heads for name in head.split(",")}


@pytest.mark.parametrize("name", public())
def test_a_docstring_has_its_parameters_and_its_result(name):
    thing = public()[name]
    text_under, signature = sections(thing), inspect.signature(thing)
    if dataclasses.is_dataclass(thing):  # Users get these, and do not build them.
        fields = {field.name for field in dataclasses.fields(thing)}
        assert set() < listed(text_under["Attributes"]) <= fields | set(dir(thing))
    else:
        assert listed(text_under.get("Parameters", "")) == set(signature.parameters) - {"self"}
    assert ("Returns" in text_under) == (signature.return_annotation is not None)
    is_method = "." in name  # Its class's example will do.
    assert is_method or ">>> " in text_under.get("Examples", "")


def test_the_reference_has_all_that_is_public():
    page = (ROOT / "docs/api.md").read_text()
    shown = set(re.findall(r"^\.\. auto\w+:: ensel\.(?:\S+\.)?(\w+)(?:\(\))?$", page, flags=re.M))
    assert {*ensel.__all__, *(thing.__name__ for thing in RETURNED)} <= shown
