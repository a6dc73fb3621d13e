"""A full disk, a read-only folder and oversized input end in a clear message, and harm nothing."""

import shutil
import subprocess
import sys

import pytest

from ensel.core import limits
from ensel.core.files import atomic
from tests.helpers.runs import ROOT, run


def can_mount():
    probe = ["unshare", "--mount", "true"]
    return (
        bool(shutil.which("unshare")) and not subprocess.run(probe, capture_output=True).returncode
    )


needs_mounts = pytest.mark.skipif(not can_mount(), reason="needs a mount namespace of its own")


def privately(script, folder, **environment):
    """Run a script whose mounts no other process sees."""
    return run(
        ["unshare", "--mount", "bash", "-c", script], folder, PY=sys.executable, **environment
    )


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("a.csv", "old")]


@needs_mounts
def test_kernels_are_cached_on_a_read_only_install(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "ensel", tmp_path / "site" / "ensel", ignore=ignore)
    code = "import ensel; print(ensel.measure('me', [[0, 1], [1, 1]], [0, 1]))"
    script = f'mount --bind -o ro site site && cd site && $PY -c "{code}"'
    output = privately(script, tmp_path, XDG_CACHE_HOME=str(tmp_path / "cache"), NUMBA_CACHE_DIR="")
    assert output.strip() == "0.25"
    assert list((tmp_path / "cache").rglob("*.nbi"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
def test_oversized_input_is_refused_under_caps_on_memory_and_time(tmp_path):
    code = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import numpy as np, ensel
for shape in [(10**6, 10**5), (10**9, 2), (10**6, 1000, 50)]:
    try:
        ensel.select(np.broadcast_to(0.5, shape), np.broadcast_to(0, shape[:1]))
    except ValueError as error:
        print(error)
"""
    output = run([sys.executable, "-c", code], tmp_path, OPENBLAS_NUM_THREADS="1")
    assert [line.split()[2] for line in output.splitlines()] == [
        "members:",
        "rows:",
        "probabilities",
    ]


@pytest.mark.parametrize(
    ("line", "file"),
    [
        ("0::/slurm/job/step", "slurm/job/memory.max"),
        ("4:memory:/job", "memory/job/memory.limit_in_bytes"),
    ],
)
def test_a_control_groups_limit_on_memory_counts(tmp_path, monkeypatch, line, file):
    for name, text in [
        ("proc/self/cgroup", line),
        (f"sys/fs/cgroup/{file}", "1000000000\n"),
        ("sys/fs/cgroup/memory.max", "max\n"),
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(limits._control_group_limits, "__defaults__", (tmp_path,))
    with pytest.raises(ValueError, match=r"but there are 1\.0"):
        limits.check_memory(1.5e9, "the pool", "")
