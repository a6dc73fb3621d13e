import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ensel.core.splits import split
from tests.helpers.made_up import samples_of

SHARES = {"train": 0.4, "optimization": 0.2, "validation": 0.2, "test": 0.2}
LABELS = st.lists(st.integers(1, 60), min_size=2, max_size=5).map(
    lambda sizes: np.repeat(range(len(sizes) + 1), [40, *sizes])
)


def rng():
    return np.random.default_rng(0)


@given(LABELS)
def test_splits_are_a_stratified_partition_and_train_has_every_class(y):
    parts = split(samples_of(y), SHARES, rng())
    assert sorted(np.concatenate(list(parts.values()))) == list(range(len(y)))
    assert set(y[parts["train"]]) == set(y)
    for name, rows in parts.items():
        counts = np.bincount(y[rows], minlength=y.max() + 1)
        assert counts == pytest.approx(SHARES[name] * np.bincount(y), abs=2.5)


@given(LABELS, st.integers(4, 30))
def test_a_group_never_straddles_splits_or_folds(y, count):
    groups = rng().permutation(len(y)) % count
    parts = split(samples_of(y, groups=groups), SHARES, rng())
    assert all(len(rows) for rows in parts.values())
    assert sum(len(set(groups[rows])) for rows in parts.values()) == count
    fold = samples_of(y, groups=groups).blocks(4, rng())
    assert len(set(zip(groups, fold, strict=True))) == count
    assert set(fold) == {0, 1, 2, 3}


def test_counts_and_a_given_test_set():
    y, is_test = np.arange(100) % 2, np.arange(100) >= 70
    parts = split(samples_of(y), {"train": 31, "optimization": 10}, rng(), is_test=is_test)
    assert [len(rows) for rows in parts.values()] == [31, 10, 0, 30]
    assert parts["train"].max() < 70
    with pytest.raises(ValueError, match="asks for 80 rows, but there are 70"):
        split(samples_of(y), {"train": 80}, rng(), is_test=is_test)


def test_drawn_folds_judge_each_row_once_and_never_by_its_own_group():
    y, groups = np.arange(120) % 2, rng().integers(20, size=120)
    drawn = list(samples_of(y, groups=groups).kfold(4, rng()))
    assert sum(held for _, held in drawn).tolist() == [1] * 120
    assert all(set(groups[seen]).isdisjoint(groups[held]) for seen, held in drawn)
