"""The shape of a config. Names and options are checked against the parts in ``validation.py``."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    Tag,
    model_validator,
)

from ensel.core.limits import LIMITS
from ensel.core.messages import unknown
from ensel.diversity.names import PAPER

T = TypeVar("T")


def _listed(value: object) -> list[Any]:
    """Turn a single value into a list of one."""
    return list(value) if isinstance(value, list | tuple) else [value]


def _distinct(values: list[T]) -> list[T]:
    return list(dict.fromkeys(values))


def _expand_paper(names: list[str]) -> list[str]:
    """Replace the name ``paper`` by the objectives that it stands for."""
    aliases = {"paper": PAPER}
    return _distinct([entry for name in names for entry in aliases.get(name, [name])])


def _numbers(value: object) -> object:
    """Turn text such as 1e-3, which YAML does not take for a number, into floats at any depth."""
    if isinstance(value, dict):
        return {key: _numbers(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_numbers(entry) for entry in value]
    if isinstance(value, str) and re.fullmatch(r"-?\d+\.?\d*[eE][+-]?\d+", value):
        return float(value)
    return value


def _by_name(sections: object) -> object:
    """Turn a list of names into a dict of sections, and fill in the empty sections."""
    if isinstance(sections, list | str) and all(isinstance(n, str) for n in _listed(sections)):
        return {name: {} for name in _listed(sections)}
    if isinstance(sections, dict):
        return {name: {} if entry is None else entry for name, entry in sections.items()}
    return sections


def _results_folder(path: str) -> str:
    """Refuse a folder's name that is empty or has special characters, and expand ``~``."""
    if not path.strip() or re.search(r"[{}\x00-\x1f]|<[a-z]\w*>", path):
        raise ValueError(
            "must be a folder's name, without braces, angle brackets or control characters"
        )
    return str(Path(path).expanduser())


Many = BeforeValidator(_listed), AfterValidator(_distinct)
Words = Annotated[list[str], *Many]
SomeWords = Annotated[Words, Field(min_length=1)]
Objectives = Annotated[SomeWords, AfterValidator(_expand_paper)]
Params = Annotated[dict[str, Any], BeforeValidator(_numbers)]
Count = Annotated[StrictInt, Field(ge=1, le=100_000)]
Size = Annotated[StrictInt, Field(ge=1, le=LIMITS["members"])]
Amount = Annotated[StrictInt | float, Field(ge=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    """A part of a config. It refuses unknown keys, unless it takes them as a part's options."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: object) -> object:
        if isinstance(data, dict) and cls.model_config["extra"] == "forbid":
            for key in data:
                if key not in cls.model_fields:
                    raise ValueError(unknown("key", key, cls.model_fields))
        return {} if data is None else data


class WithOptions(Section):
    """A section whose further keys are the options of a part."""

    model_config = ConfigDict(extra="allow")

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Split(Section):
    """The size of each split, as numbers of rows or as shares."""

    train: Amount = 0
    optimization: Amount = 0
    validation: Amount = 0
    test: Amount = 0

    @model_validator(mode="after")
    def _shares_or_counts(self) -> Self:
        amounts = [amount for _, amount in self if amount]
        if not all(isinstance(amount, int) for amount in amounts) and max(amounts) > 1:
            raise ValueError("give either whole numbers of rows, or shares up to 1")
        return self


class Data(WithOptions):
    """A data set: where it comes from, and the roles of its columns."""

    source: str | None = None
    openml: Count | None = None
    openml_suite: Count | None = None
    path: str | None = None
    predictions: SomeWords | None = None
    target: str | None = None
    test_path: str | None = None
    labels: str | None = None
    id: SomeWords | None = None
    drop: Words = []
    group: str | None = None
    categorical: Words = []
    text: Words = []
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    allow: Words = []
    weight: str | None = None
    fold: str | None = None
    time: str | None = None
    positive: StrictBool | StrictInt | StrictFloat | str | None = None
    prediction: str | None = None
    member: str | None = None
    confidence: str | None = None
    open_answers: bool = False
    split: Split | None = None
    subspace: StrictInt | float | None = None

    @property
    def files(self) -> list[str]:
        """The user's files."""
        single = [path for path in (self.path, self.test_path, self.labels) if path]
        return [*single, *(self.predictions or ())]

    def move_files(self, locate: Callable[[str], str]) -> None:
        """Replace the path of each of the user's files by what ``locate`` makes of it."""
        for key in ("path", "test_path", "labels"):
            if path := getattr(self, key):
                setattr(self, key, locate(path))
        if self.predictions:
            self.predictions = [locate(path) for path in self.predictions]


class Generated(WithOptions):
    """A pool whose members a generator trains."""

    generator: str = "random_subspace"
    learner: SomeWords = ["tree"]
    params: Params = {}
    size: Annotated[Size, Field(ge=2)] = 100
    scale: bool = True
    min_accuracy: Share | None = None
    noise: Share | None = None
    sweep: str | None = None


class Learner(WithOptions):
    """One member of a pool of whole learners, with its parameters as further keys."""

    learner: str | None = None


class Learners(Section):
    """A pool of whole learners, which are scored out of fold."""

    members: Annotated[dict[str, Learner], BeforeValidator(_numbers), BeforeValidator(_by_name)]
    folds: Annotated[Count, Field(ge=2)] = 5

    @property
    def size(self) -> int:
        return len(self.members)


def _kind_of_pool(pool: object) -> str:
    """Return the tag by which pydantic tells the two kinds of pool apart."""
    keys = set(pool) if isinstance(pool, dict) else set(getattr(pool, "__dict__", ()))
    return "[learners]" if "members" in keys and "generator" not in keys else "[generated]"


AnyPool = Annotated[
    Annotated[Generated, Tag("[generated]")] | Annotated[Learners, Tag("[learners]")],
    Discriminator(_kind_of_pool),
]


class Baseline(Section):
    """A single learner to compare the ensembles with."""

    learner: str | None = None
    params: Params = {}
    scale: bool = True


class Correlation(Section):
    """The study of how objectives correlate with error, over random ensembles."""

    objectives: Objectives = list(PAPER)
    min_size: Annotated[Size, Field(ge=2)] = 3
    max_size: Size = 15
    ensembles: Annotated[Count, Field(ge=3)] = 50
    replications: Count = 30


class Search(WithOptions):
    """A search and its limits, with its options as further keys."""

    method: str | None = None
    size: Annotated[list[Size], *Many, Field(min_length=1)] | None = None
    min_size: Size | None = None
    max_size: Size | None = None
    costs: list[Amount] | dict[str, Amount] | Literal["latency", "bytes"] | None = None
    budget: Annotated[float, Field(gt=0)] | None = None
    keep: Annotated[list[StrictInt | str], *Many] | None = None
    cascade: bool = False
    imitate: StrictInt | str | None = None
    max_disagreement: Share | None = None


class SelectionSection(Section):
    """The objectives, searches and fusion rules to try."""

    objectives: Objectives = ["auto"]
    searches: Annotated[dict[str, Search], BeforeValidator(_by_name), Field(min_length=1)] = {
        "swap": Search()
    }
    fusions: SomeWords = ["auto"]
    replications: Count = 1
    dynamic: Words = []
    k: Count = 7

    @property
    def has_cascades(self) -> bool:
        return any(one.cascade or one.imitate is not None for one in self.searches.values())


class Complexity(WithOptions):
    """The study of how the measures change with the members' complexity."""

    learner: str = "mlp"
    params: Params = {}
    generator: str | None = None
    size: Annotated[Size, Field(ge=2)] = 25
    grid: Annotated[
        dict[str, Annotated[list[Any], BeforeValidator(_listed), Field(min_length=1)]],
        BeforeValidator(_numbers),
        Field(min_length=1),
    ] = {"hidden": [2, 4, 8, 16], "epochs": [1, 2, 4, 8, 16, 32, 64]}
    noise: Annotated[list[Share], *Many, Field(min_length=1)] = [0.0]
    fusions: Words = ["weighted", "spectral", "trained"]


class Comparison(Section):
    """The settings of the statistical tests between methods."""

    control: str | None = None
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05


class Config(Section):
    """A whole config."""

    seed: Annotated[StrictInt, Field(ge=0)] = 0
    repeats: Count = 1
    design: Literal["holdout", "kfold", "5x2"] = "holdout"
    folds: Annotated[Count, Field(ge=2)] = 5
    metric: str | SomeWords = "accuracy"
    results: Annotated[str, AfterValidator(_results_folder)] = "results"
    partial: bool = False
    refit: bool = False
    export: Literal["skops", "onnx"] = "skops"
    plugins: Words = []
    options: dict[str, Params] = {}
    datasets: Annotated[dict[str, Data], Field(min_length=1)]
    pools: Annotated[dict[str, AnyPool], Field(min_length=1)] = {
        "forest": Generated(generator="random_forest")
    }
    baselines: Annotated[dict[str, Baseline], BeforeValidator(_by_name)] = {}
    correlation: Correlation | None = None
    selection: SelectionSection | None = None
    complexity: Complexity | None = None
    studies: Annotated[dict[str, Params], BeforeValidator(_by_name)] = {}
    comparison: Comparison = Comparison()
    extra: dict[str, Any] | None = None  # Free settings for users' own rules.

    @model_validator(mode="before")
    @classmethod
    def _studies(cls, data: object) -> object:
        """Fill in the studies' sections.

        An empty section runs its study with the defaults, and ``false`` turns it off. With none of
        these sections, selection runs.
        """
        if not isinstance(data, dict):
            return data
        named = [key for key in ("correlation", "selection", "complexity") if key in data]
        empty: dict[str, object] = {
            key: {} for key in named or ["selection"] if data.get(key) is None
        }
        return data | empty | {key: None for key in named if data[key] is False}

    @property
    def metrics(self) -> list[str]:
        """The metrics' names. The first one selects, and all are reported."""
        return _listed(self.metric)

    @property
    def has_features(self) -> bool:
        """Whether any data set has a table to train on."""
        return not all(data.predictions for data in self.datasets.values())

    @property
    def has_predictions(self) -> bool:
        return any(data.predictions for data in self.datasets.values())

    def explains(self, dataset: str) -> bool:
        """Tell whether a data set's model is for use, and so is to be explained."""
        data = self.datasets[dataset]
        has_learners = any(isinstance(pool, Learners) for pool in self.pools.values())
        is_own_table = bool(data.path) and len(self.datasets) == 1
        return bool(self.selection) and not data.predictions and (has_learners or is_own_table)

    @property
    def n_folds(self) -> int:
        return {"holdout": 1, "kfold": self.folds, "5x2": 2}[self.design]

    @property
    def n_splits(self) -> int:
        """How many values the ``repeat`` column takes: one for each fold of each round."""
        return self.rounds * self.n_folds

    @property
    def rounds(self) -> int:
        return 5 * self.repeats if self.design == "5x2" else self.repeats

    @property
    def rule_files(self) -> list[str]:
        return [reference for reference in self.plugins if reference.endswith(".smk")]

    @property
    def python_plugins(self) -> list[str]:
        return [reference for reference in self.plugins if reference not in self.rule_files]

    def resolved(self) -> dict[str, Any]:
        """Return the config as plain data that resolves to the same again."""
        plain = self.model_dump(mode="json", exclude={"results", "partial"}, exclude_none=True)
        if not (self.correlation or self.selection or self.complexity):
            plain["selection"] = False
        return plain
