"""Validate a config's data sets, and fill in their defaults."""

from collections.abc import Iterator
from pathlib import Path

from ensel.core.messages import unknown
from ensel.core.splits import check_one_order
from ensel.data.predictions.paths import prediction_files
from ensel.parts import options, registry
from ensel.parts.options import OptionError
from ensel.workflow.config.errors import at, at_key
from ensel.workflow.config.schema import Config, Data, Learners, Split

_KEYS_OF_FILES = {"target", "drop", "group", "decimal", "day_first", "weight", "fold", "time"}
_KEYS_OF_ORIGIN = {
    "source": set(),
    "openml": {"target", "drop"},
    "openml_suite": set(),
    "path": _KEYS_OF_FILES | {"test_path", "categorical", "text", "allow"},
    "predictions": _KEYS_OF_FILES
    | {"labels", "id", "prediction", "member", "confidence", "open_answers"},
}


def checked_datasets(config: Config) -> Iterator[tuple[str, Data]]:
    """Yield each checked data set with its name. A suite gives several."""
    for name, data in config.datasets.items():
        with at("datasets", name):
            origin = _origin(name, data)
            if origin == "source":
                data = _from_source(config, data, data.source or name)
            else:
                _check_keys(config, data, origin)
            _check_split(config, data)
            if data.openml_suite:
                from ensel.data.catalog.openml import suite

                for number in suite(data.openml_suite):
                    changes = {"openml": number, "openml_suite": None}
                    yield f"{name}_{number}", data.model_copy(update=changes)
            else:
                yield name, data


def _origin(name: str, data: Data) -> str:
    """Return the key that says where the data comes from.

    Without one, the data set's name may be a source's.
    """
    origins = [key for key in _KEYS_OF_ORIGIN if getattr(data, key) is not None]
    if data.source or (not origins and name in registry.parts("source")):
        return "source"  # Its options may have any name, such as `path`.
    for key in data.options:
        raise ValueError(unknown("key", key, Data.model_fields))
    if len(origins) != 1:
        raise ValueError(f"give exactly one of {', '.join(_KEYS_OF_ORIGIN)}")
    return origins[0]


def _user_keys(data: Data, origin: str) -> dict[str, object]:
    """Return the keys that the user set, but for those that go with any origin."""
    return data.model_dump(exclude_defaults=True, exclude={"split", "subspace", "positive", origin})


def _from_source(config: Config, data: Data, source: str) -> Data:
    """Return the data set, with all its further keys as the source's options."""
    with at_key("source"):
        part = registry.get("source", source)
    user_keys, declared = _user_keys(data, "source"), options.declared(part.function)
    checked = Data(source=source, split=data.split, subspace=data.subspace)
    if "positive" in declared and data.positive is not None:
        user_keys["positive"] = data.positive
    else:
        checked.positive = data.positive
    if config.design != "holdout" and "official_split" in declared:
        user_keys.setdefault("official_split", False)
    checked.__pydantic_extra__ = options.resolve(part, user_keys, tuple(Data.model_fields))
    return checked


def _check_keys(config: Config, data: Data, origin: str) -> None:
    """Refuse keys that do not go with the origin or the design, and list prediction files."""
    for key in _user_keys(data, origin).keys() - _KEYS_OF_ORIGIN[origin]:
        raise OptionError(key, f"does not go with `{origin}`")
    check_one_order(data.fold, data.time)
    if data.open_answers and config.metrics != ["accuracy"]:
        raise OptionError("open_answers", "are right or wrong, so the metric must be accuracy")
    if data.predictions:
        data.predictions = prediction_files(data.predictions, [data.labels])
    is_table = data.path or (data.predictions and not data.predictions[0].endswith(".npz"))
    if is_table and data.target is None and not data.labels:
        raise OptionError("target", "is required: name the column of classes")
    if data.test_path and config.design != "holdout":
        raise OptionError("test_path", f"does not go with the design {config.design}")


def _check_split(config: Config, data: Data) -> None:
    """Fill in the default split, and refuse one that lacks a needed part or does not add up."""
    is_folded = not data.predictions and all(isinstance(p, Learners) for p in config.pools.values())
    if data.predictions:
        default = Split(optimization=0.5, validation=0.25, test=0.25)
    elif is_folded:
        default = Split(train=0.8, test=0.2)
    else:
        default = Split(train=0.4, optimization=0.2, validation=0.2, test=0.2)
    split = data.split = data.split or default
    has_own_test = data.test_path or data.source or (data.path and data.fold)
    needed = {
        "train": not data.predictions,
        "optimization": config.selection and not is_folded,
        "test": config.design == "holdout" and not has_own_test,
    }
    for key, is_needed in needed.items():
        if is_needed and not getattr(split, key):
            raise OptionError(f"split.{key}", "must be above 0")
    amounts = [amount for _, amount in split if amount]
    are_shares = any(isinstance(amount, float) for amount in amounts)
    if split.test and are_shares and abs(sum(amounts) - 1) > 0.011:  # Thirds as 0.33 pass.
        raise OptionError("split", f"the shares add up to {sum(amounts):g}, not 1")


def published_folds(config: Config, data: Data) -> int | None:
    """Count a data set's own folds, if each in turn is to be the test set."""
    if not data.fold or data.test_path or (data.predictions and config.design == "holdout"):
        return None
    if not data.path or not Path(data.path).exists():  # The split checks this count.
        return config.folds
    from ensel.data.tables.readers import read_table

    table = read_table(data.path, [data.target or ""], data.decimal).without_empty_rows()
    count = len(set(table.keys(table.find(data.fold, "fold"))))
    if count < 2:
        raise ValueError(f"{data.path}: the column {data.fold!r} holds only one fold")
    return count
