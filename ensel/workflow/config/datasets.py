"""Validating a config's data sets, and filling in their defaults."""

from collections.abc import Iterator
from pathlib import Path

from ensel.core.messages import unknown
from ensel.data.splits import check_one_order
from ensel.parts import options, registry
from ensel.parts.options import OptionError
from ensel.workflow.config.faults import at, at_key
from ensel.workflow.config.schema import Config, Data, Learners, Split
from ensel.workflow.prediction_files import prediction_files

_KEYS_OF_ORIGIN = {
    "source": set(),
    "openml": {"target", "drop"},
    "openml_suite": set(),
    "path": {
        "target",
        "test_path",
        "drop",
        "group",
        "categorical",
        "decimal",
        "day_first",
        "allow",
        "weight",
        "fold",
        "time",
    },
    "predictions": {
        "target",
        "labels",
        "id",
        "drop",
        "group",
        "decimal",
        "weight",
        "fold",
        "time",
        "day_first",
        "prediction",
        "member",
    },
}


def checked_datasets(config: Config) -> Iterator[tuple[str, Data]]:
    """Each data set with its name. A suite gives several."""
    for name, data in config.datasets.items():
        with at("datasets", name):
            origins = [key for key in _KEYS_OF_ORIGIN if getattr(data, key) is not None]
            if data.source:  # A source's options may have any name, such as `path`.
                origins = ["source"]
            for key in data.options if origins != ["source"] else ():
                if origins or name not in registry.parts("source"):
                    raise ValueError(unknown("key", key, Data.model_fields))
            if not origins and name in registry.parts("source"):
                data.source, origins = name, ["source"]
            if len(origins) != 1:
                raise ValueError(f"give exactly one of {', '.join(_KEYS_OF_ORIGIN)}")
            data = _check_data(config, data, origins[0])
            _check_split(config, data)
            if data.openml_suite:
                from ensel.data.catalog.openml import suite

                for number in suite(data.openml_suite):
                    changes = {"openml": number, "openml_suite": None}
                    yield f"{name}_{number}", data.model_copy(update=changes)
            else:
                yield name, data


def _check_data(config: Config, data: Data, origin: str) -> Data:
    given = data.model_dump(
        exclude_defaults=True, exclude={"split", "subspace", "positive", origin}
    )
    if data.source:
        with at_key("source"):
            part = registry.get("source", data.source)
        if "positive" in options.declared(part.function) and data.positive is not None:
            given["positive"], data.positive = data.positive, None  # The source's own option.
        if config.design != "holdout" and "official_split" in options.declared(part.function):
            given.setdefault("official_split", False)
        data = Data(
            source=data.source, split=data.split, subspace=data.subspace, positive=data.positive
        )
        data.__pydantic_extra__ = options.resolve(part, given, tuple(Data.model_fields))
        return data
    for key in given.keys() - _KEYS_OF_ORIGIN[origin]:
        raise OptionError(key, f"does not go with `{origin}`")
    check_one_order(data.fold, data.time)
    if data.predictions:
        data.predictions = prediction_files(data.predictions, [data.labels])
    is_table = data.path or (data.predictions and not data.predictions[0].endswith(".npz"))
    if is_table and data.target is None and not data.labels:
        raise OptionError("target", "is required: name the column of classes")
    if data.test_path and config.design != "holdout":
        raise OptionError("test_path", f"does not go with the design {config.design}")
    return data


def _check_split(config: Config, data: Data) -> None:
    is_folded = not data.predictions and all(isinstance(p, Learners) for p in config.pools.values())
    if data.split is None:
        shares = (0, 0.5, 0.25, 0.25) if data.predictions else (0.4, 0.2, 0.2, 0.2)
        shares = (0.8, 0, 0, 0.2) if is_folded else shares
        data.split = Split(**dict(zip(Split.model_fields, shares, strict=True)))
    split = data.split
    may_have_test = (
        data.test_path or data.source or config.design != "holdout" or (data.path and data.fold)
    )
    needed = {
        "train": not data.predictions,
        "optimization": config.selection and not is_folded,
        "test": not may_have_test,
    }
    for key, is_needed in needed.items():
        if is_needed and not getattr(split, key):
            raise OptionError(f"split.{key}", "must be above 0")
    amounts = [amount for _, amount in split if amount]
    if split.test and any(isinstance(a, float) for a in amounts) and abs(sum(amounts) - 1) > 0.011:
        raise OptionError("split", f"the shares add up to {sum(amounts):g}, not 1")


def published_folds(config: Config, data: Data) -> int | None:
    """How many folds of its own a data set has, if each in turn is to be the test set."""
    if not data.fold or data.test_path or (data.predictions and config.design == "holdout"):
        return None
    if not data.path or not Path(data.path).is_file():  # The split checks this count.
        return config.folds
    from ensel.data.tables.readers import read_table

    table = read_table(data.path, [data.target or ""], data.decimal).without_empty_rows()
    if (count := len(set(table.keys(table.find(data.fold, "fold"))))) < 2:
        raise ValueError(f"{data.path}: the column {data.fold!r} holds only one fold")
    return count
