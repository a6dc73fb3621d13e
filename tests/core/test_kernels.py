import os
import subprocess
import sys

import numpy as np
import pytest

from ensel.core.kernels import kernel
from ensel.data.codes import factorize
from ensel.diversity.populations import Population

INNER = "from ensel.core.kernels import kernel\n@kernel\ndef inner():\n    return {}\n"
OUTER = """
from ensel.core.kernels import kernel
from inner import inner
@kernel
def outer():
    return inner() + 1
print(outer(), len(outer.stats.cache_hits))
"""


@pytest.mark.slow
def test_a_cached_kernel_follows_an_edit_to_one_that_it_calls(tmp_path):
    def run():
        return subprocess.check_output(
            [sys.executable, "outer.py"], cwd=tmp_path, text=True
        ).split()

    (tmp_path / "outer.py").write_text(OUTER)
    (tmp_path / "inner.py").write_text(INNER.format(1))
    assert [run(), run()] == [["2", "0"], ["2", "1"]]
    (tmp_path / "inner.py").write_text(INNER.format(10))
    os.utime(tmp_path / "inner.py", (0, 0))
    assert run() == ["11", "0"]


def test_a_population_keeps_its_masks_and_finds_its_consensus():
    rng = np.random.default_rng(0)
    for count, members in [(1, 1), (2, 64), (7, 65), (64, 200)]:
        masks = rng.random((count, members)) < 0.5
        population = Population.of(masks)
        assert (population.masks == masks).all()
        assert (population.consensus().masks[0] == (masks.mean(axis=0) > 0.5)).all()


@pytest.mark.parametrize(
    ("kind", "pool"),
    [
        ("int8", range(-128, 128)),
        ("uint8", range(256)),
        ("int64", [-1, 1]),
        ("bool", [0, 1]),
        ("int16", [7, 8, 9]),
    ],
)
def test_whole_numbers_are_coded_in_their_order(kind, pool):
    values = np.random.default_rng(0).choice(list(pool), (3000, 7)).astype(kind)
    distinct, codes = factorize(values, "values")
    assert distinct.dtype == kind and distinct.tolist() == list(pool)
    assert (distinct[codes] == values).all()


def test_a_kernel_runs_on_a_full_disk(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", full)
    assert kernel(lambda number: number + 1)(1) == 2
