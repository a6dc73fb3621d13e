import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import ensel
from ensel.parts import registry

STORED_RESULTS = Path(__file__).parent / "tests/stored/release-0.1/results"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Every whole run is slow."""
    for item in items:
        if item.path.parent == Path(__file__).parent / "tests/runs":
            item.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def private_data_folders(tmp_path_factory):
    """No test sees the user's data files or download cache."""
    os.environ["ENSEL_DATA"] = str(tmp_path_factory.mktemp("data"))
    os.environ["ENSEL_CACHE"] = str(tmp_path_factory.mktemp("downloads"))


@pytest.fixture
def own_parts(monkeypatch):
    """The parts that a test registers are forgotten after it."""
    monkeypatch.setattr(registry, "_parts", {kind: registry.parts(kind) for kind in registry.KINDS})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(autouse=True)
def doctest_session(request, doctest_namespace):
    """An example runs as a user's script that has imported ensel, beside a results folder."""
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("own_parts")
        shutil.copytree(STORED_RESULTS, request.getfixturevalue("folder") / "results")
        doctest_namespace.update(ensel=ensel, __name__="__main__")
