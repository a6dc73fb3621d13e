"""With ``time``, nothing learns from rows that come after those it is judged on."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensel.core.splits import SPLITS, split
from ensel.data.tables.datasets import read_dataset
from tests.helpers.commands import call
from tests.helpers.made_up import samples_of


@given(st.integers(0, 99), st.integers(8, 60), st.booleans())
def test_splits_and_folds_follow_time(seed, moments, has_groups):
    rng = np.random.default_rng(seed)
    y, times = rng.integers(2, size=200), rng.integers(moments, size=200)
    groups = (
        (times + rng.integers(2, size=200)) * 9 + rng.integers(9, size=200) if has_groups else None
    )
    parts = split(samples_of(y, groups=groups, times=times), dict.fromkeys(SPLITS, 0.25), rng)
    pairs = [(parts[a], parts[b]) for k, a in enumerate(SPLITS) for b in SPLITS[k + 1 :]]
    drawn = samples_of(y, groups=groups, times=times).kfold(4, rng)
    assert len(drawn) == 4
    for past, future in [*pairs, *drawn]:
        assert times[past].max() < times[future].min()
        assert not has_groups or set(groups[past]).isdisjoint(groups[future])
    assert has_groups or sum(map(len, parts.values())) == 200


def drifting():
    """The class stays for 25 days at a time, so a model that sees both sides of a day cheats."""
    rng = np.random.default_rng(0)
    day = rng.permutation(600)
    table = pd.DataFrame({"clock": day + rng.random(600), "noise": rng.normal(size=600)})
    table["day"] = (pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")).strftime("%Y-%m-%d")
    return table.assign(y=day // 25 % 2)


def test_init_points_out_dates(folder):
    drifting().assign(customer_id=np.arange(600) // 4).to_csv("t.csv", index=False)
    assert "'day' holds dates" in call("init t.csv --target y")
    assert "# time: day" in (folder / "ensel.yaml").read_text()
    assert "holds dates" not in call("init t.csv --target y --time day --force")
    text = (folder / "ensel.yaml").read_text()
    assert "    time: day" in text and 'drop: ["customer_id"]' in text


def test_the_verdict_of_predictions_in_time(folder):
    """One member is right early and the other late: learning from the past picks the wrong one."""
    y, day = np.arange(600) % 2, np.arange(600)
    table = pd.DataFrame({"early": y ^ (day >= 200), "late": y ^ (day < 200), "y": y})
    table = table.replace({0: "no", 1: "yes"}).assign(day=day)
    table.sample(frac=1, random_state=0).to_csv("p.csv", index=False)
    found = json.loads(call("select p.csv --target y --time day --size 1 --json"))
    assert found["cross_validated"]["single_best"]["score"] == pytest.approx(2 / 5)
    assert "not both" in call("select p.csv --target y --time day --fold early", code=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"day": "soon"}, "is text"), ({"day": None}, "has no time"), ({}, "is not after every row")],
)
def test_faults_in_the_times(folder, change, message):
    drifting().assign(**change).to_csv("t.csv", index=False)
    with pytest.raises(ValueError, match=message):
        read_dataset("t.csv", "y", test_path="t.csv", time="day")
