"""ensel as users install it: into a new environment, and run in an empty folder."""

import shutil
import sys

import pytest
from sklearn.datasets import load_wine

from tests.helpers.runs import ROOT, published, run

pytestmark = pytest.mark.install


def test_from_a_wheel_and_from_a_git_url(tmp_path):
    run([sys.executable, "-m", "venv", "env"], tmp_path)
    pip, ensel = (tmp_path / "env" / "bin" / name for name in ("pip", "ensel"))
    run([pip, "wheel", "--no-deps", ROOT], tmp_path)
    sources = [next(tmp_path.glob("ensel-*.whl"))]
    if (ROOT / ".git").exists():
        sources.append(f"git+{ROOT.as_uri()}")
    for number, source in enumerate(sources):
        run([pip, "uninstall", "--yes", "ensel"], tmp_path)
        run([pip, "install", source], tmp_path)
        (folder := tmp_path / f"empty folder {number}").mkdir()
        wine = load_wine(as_frame=True).frame
        wine.to_csv(folder / "wine.csv", index=False)
        run([ensel, "init", "wine.csv", "--target", "target"], folder)
        run([ensel, "run", "ensel.yaml"], folder)
        lines = run([ensel, "predict", "results/models/wine.skops", "wine.csv"], folder).split()
        assert lines[0] == "prediction"
        assert (wine["target"].astype(str) == lines[1:]).mean() > 0.85
        assert "select" in run([ensel, "run", "compare", "--dry-run"], folder)

        run([pip, "install", "--force-reinstall", "--no-deps", source], tmp_path)
        before = published(folder)
        assert "Nothing to be done" in run([ensel, "run"], folder)
        assert published(folder) == before
    shutil.rmtree(tmp_path / "env")
