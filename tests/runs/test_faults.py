"""Runs that meet a full disk, or a pool that cannot fit in memory."""

import sys

import numpy as np
import pandas as pd
import pytest

from tests.core.test_limits_and_files import needs_mounts, privately
from tests.helpers.runs import command, run


@needs_mounts
def test_a_full_disk_and_a_read_only_folder(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "ensel.yaml").write_text("datasets: {wine: }\npools: {p: {size: 5}}\n")
    output = privately(
        """
        mount -t tmpfs -o size=8m tmpfs results
        $PY -m ensel run >/dev/null 2>&1 && cp results/report.html before.html
        cat /dev/zero >results/filler 2>/dev/null
        $PY -m ensel run --config metric=f1_macro; echo "full: $?"
        rm results/filler; mount -o remount,ro results
        $PY -m ensel run --config metric=f1_macro; echo "read-only: $?"
        cmp before.html results/report.html && echo unharmed
        """,
        tmp_path,
    )
    expected = ["No space left on device", "full: 1", "Write-protected", "read-only: 1", "unharmed"]
    assert [text for text in expected if text not in output] == []
    assert "Traceback" not in output


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"pools": {"p": {"size": 500}}}, "Set a smaller `size`, or `params: {min_samples_leaf"),
        ({"pools": {"p": {"size": 500}}, "metric": "log_loss"}, "too many probabilities"),
    ],
)
def test_a_pool_that_cannot_fit_is_refused_before_it_is_trained(tmp_path, config, message):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(20_000, 4))).add_prefix("x")
    table.assign(y=np.arange(20_000) % 500).to_csv(tmp_path / "t.csv", index=False)
    line = command(tmp_path, config | {"datasets": {"t": {"path": "t.csv", "target": "y"}}}, "-c1")
    capped = ["bash", "-c", 'ulimit -v 6000000 -t 60; exec "$@"', "-", *line]
    assert message in run(capped, tmp_path, fails=True, OPENBLAS_NUM_THREADS="1")
