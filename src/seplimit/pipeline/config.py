"""The schema of the config. The reference of its keys is generated from these docstrings."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from seplimit.data.validation import MIN_CLASS_SIZE
from seplimit.errors import InputError, UnknownNameError
from seplimit.estimators.ensemble.effort import Effort
from seplimit.estimators.ksg import MAX_K
from seplimit.learners.paper_mlp.settings import Loss, TrainingSettings
from seplimit.method_names import METHOD_NAMES
from seplimit.pipeline.config_section import ConfigSection, OneOrMany
from seplimit.pipeline.dataset import DatasetConfig

STEP_KEYS = ("prefixes", "at_a_time", "variants", "discriminants", "growth")
SPECTATOR_ANALYSES = {"limit", "audit", "scan", "select"}


def _drop_null_entries(entries: Any) -> Any:
    if not isinstance(entries, Mapping):
        return entries
    return {key: value for key, value in entries.items() if value is not None}


def _format_class_scores(scores: Any) -> Any:
    """Write a mapping as the command's CLASS=COLUMN entries."""
    if not isinstance(scores, Mapping):
        return scores
    return [f"{label}={column}" for label, column in scores.items()]


type Entries[Key, Value] = Annotated[dict[Key, Value], pydantic.BeforeValidator(_drop_null_entries)]
type Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$", max_length=80)]  # a part of paths
type NeighborRank = Annotated[int, Field(ge=1, le=MAX_K)]
type Efficiency = Annotated[float, Field(gt=0, lt=1)]


class TrainingConfig(ConfigSection):
    """The keys for the paper's networks.

    Attributes
    ----------
    hidden
        The tanh units of each layer.
    epochs
        The maximum number of epochs.
    patience
        Stop after so many epochs without a lower validation loss. `null` trains them all.
    batch_size
        By default 32 to 512, by the number of events.
    learning_rate
        Adam's, at the start of a cosine schedule.
    loss
        `cross_entropy`, or `squared` as in the paper.
    """

    hidden: Annotated[OneOrMany[PositiveInt], Field(min_length=1)] = list(TrainingSettings.hidden)
    epochs: PositiveInt = TrainingSettings.epochs
    patience: PositiveInt | None = TrainingSettings.patience
    batch_size: PositiveInt | None = TrainingSettings.batch_size
    learning_rate: pydantic.PositiveFloat = TrainingSettings.learning_rate
    loss: Loss = TrainingSettings.loss


class StudyDefaults(TrainingConfig):
    """The keys that `defaults` may set for all studies.

    Attributes
    ----------
    limit_events
        The maximum number of events for the limit and for each analysis, and for each pair of a
        matrix. The last step gets at least as many as a network trains on. 0 omits the steps'
        limit, and gives the analyses all events.
    k
        The neighbor that the paper's estimator measures to, from 1 (as in the authors' code) to 32.
    effort
        `low` or `high` trade the limit's time against its accuracy, also in the analyses.
    """

    limit_events: NonNegativeInt = 100_000
    k: NeighborRank = 1
    effort: Effort = "normal"

    @field_validator("limit_events")
    @classmethod
    def _check_limit_events(cls, event_count: int) -> int:
        if 0 < event_count < 2 * MIN_CLASS_SIZE:
            raise InputError(f"expected 0 or at least {2 * MIN_CLASS_SIZE}, got {event_count}")
        return event_count


class StudyConfig(StudyDefaults):
    """A set of variables of one dataset, and what to measure on it.

    Attributes
    ----------
    dataset
        The dataset's name.
    variables
        Names, patterns or expressions, in order. A whole list is one variable. By default, those of
        the dataset, without scores and their inputs.
    prefixes
        One step for the first variable, one for the first two, and so on.
    at_a_time
        One step for each group of so many variables.
    variants
        One step for each named change of the networks' keys.
    discriminants
        The classic methods to compare, or `all`.
    scan
        As `seplimit scan`, with the mode `order` (or `true`), `alone` or `without`.
    select
        As `seplimit select`.
    growth
        Add the study to the figure of each estimate against the number of events. By default only
        `higgs_high` and `susy_all` are, unless their events come from a generator.
    diff
        As `seplimit diff`, between the dataset's two classes.
    matrix
        As `seplimit matrix`, among all the dataset's classes.
    spectator
        One or two columns or expressions to hold fixed, as `--spectator`.
    score
        The columns or expressions to audit, as in `seplimit audit`. With `matrix`, a mapping from
        each class to its score.
    background_efficiency, signal_efficiency
        The audit's working points: one number or a list.
    significance
        Report each score's expected significance. The yields are the sums of weights in the whole
        files, whatever `events` is.
    background_uncertainty
        The background's relative uncertainty in that significance.
    save_scores
        Write each audited event's held-out score from seplimit's classifier.
    save_model
        Write seplimit's classifier as an ONNX file to `models/`, as `--save-model`.
    """

    dataset: str
    variables: OneOrMany[str] = []
    prefixes: bool = False
    at_a_time: PositiveInt | None = None
    variants: Entries[str, TrainingConfig] = {}
    discriminants: OneOrMany[str] = []
    scan: Literal["order", "alone", "without"] | None = None
    select: bool = False
    growth: bool | None = None
    diff: bool = False
    matrix: bool = False
    spectator: Annotated[OneOrMany[str], Field(max_length=2)] = []
    score: Annotated[OneOrMany[str], pydantic.BeforeValidator(_format_class_scores)] = []
    background_efficiency: OneOrMany[Efficiency] | None = None
    signal_efficiency: OneOrMany[Efficiency] | None = None
    significance: bool = False
    background_uncertainty: pydantic.NonNegativeFloat | None = None
    save_scores: bool = False
    save_model: bool = False

    @field_validator("scan", "discriminants", mode="before")
    @classmethod
    def _expand_boolean(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        enabled_value = "order" if info.field_name == "scan" else "all"
        return {"true": enabled_value, "false": None, "none": None}.get(str(value).lower(), value)

    @field_validator("discriminants")
    @classmethod
    def _expand_methods(cls, methods: list[str]) -> list[str]:
        for method in methods:
            if method not in (*METHOD_NAMES, "all"):
                raise UnknownNameError("method", method, METHOD_NAMES)
        return [method for method in METHOD_NAMES if method in methods or "all" in methods]

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.prefixes + bool(self.at_a_time) + bool(self.variants) > 1:
            raise InputError("use only one of `prefixes`, `at_a_time` and `variants`")
        if self.discriminants and self.at_a_time:
            raise InputError("`discriminants` require one set of variables, so no `at_a_time`")
        audit_keys = [*self.audit_options, *["save_scores"] * self.save_scores]
        if audit_keys and "audit" not in self.analyses:
            raise InputError(f"`{audit_keys[0]}` is an option of the audit, and requires a `score`")
        step_keys = [key for key in STEP_KEYS if getattr(self, key)]
        if step_keys and not self.has_steps:
            raise InputError(
                f"`{step_keys[0]}` cannot be combined with `spectator`, `diff` or `matrix`; "
                "give it a study of its own"
            )
        if self.spectator and (unsupported := {*self.analyses} - SPECTATOR_ANALYSES):
            raise InputError(f"`{min(unsupported)}` takes no `spectator`")
        if self.matrix and (self.analyses != ["matrix"] or self.save_model):
            raise InputError("`matrix` cannot share a study with an analysis of two classes")
        return self

    @property
    def has_steps(self) -> bool:
        """Whether the study runs the paper's estimator and networks beside the plain limit."""
        return not (self.spectator or self.diff or self.matrix)

    @property
    def limit_analysis(self) -> str:
        """The analysis that has the limit at fixed spectators, and that saves the model."""
        return "audit" if self.score else "limit"

    @property
    def analyses(self) -> list[str]:
        """The names of the analyses that the study runs."""
        is_requested = {
            "limit": (self.spectator or self.save_model) and not self.score,
            "scan": self.scan,
            "select": self.select,
            "audit": self.score and not self.matrix,
            "diff": self.diff,
            "matrix": self.matrix,
        }
        return [name for name, value in is_requested.items() if value]

    @property
    def audit_options(self) -> dict[str, Any]:
        """The keywords for `seplimit.audit` that differ from its defaults."""
        keys = {"background_efficiency", "signal_efficiency"}
        keys |= {"significance", "background_uncertainty"}
        return self.model_dump(include=keys, exclude_defaults=True)


class Config(ConfigSection):
    """The whole config.

    Attributes
    ----------
    run
        Results go to `results/<run>/`.
    only
        The studies to run, by default all. The page and the summaries then hold just these, and
        the other studies' files stay as they are.
    seed
        The same seed gives the same numbers, whatever `--cores` is.
    k, effort
        The values for every study that sets none.
    cache
        The directory of downloads, shared by all runs and keyed by their addresses.
    device
        `gpu` trains the paper's networks and those of the limit on one, and needs `seplimit[gpu]`.
    defaults
        The keys of a study's size and networks, for every study that does not set its own.
    datasets, studies
        By name, which may hold letters, digits and `_ . -`.
    """

    run: Name
    only: OneOrMany[str] = []
    seed: NonNegativeInt = 1
    k: NeighborRank = 1
    effort: Effort = "normal"
    cache: str = "resources"
    device: Literal["cpu", "gpu"] = "cpu"
    defaults: StudyDefaults = StudyDefaults()
    datasets: Entries[Name, DatasetConfig]
    studies: Entries[Name, StudyConfig]

    @model_validator(mode="after")
    def _resolve_studies(self) -> Self:
        for name in self.only:
            if name not in self.studies:
                raise UnknownNameError("study", name, self.studies, "only")
        defaults = {"k": self.k, "effort": self.effort}
        defaults |= self.defaults.model_dump(exclude_unset=True)
        for name, study in self.studies.items():
            if study.dataset not in self.datasets:
                raise UnknownNameError("dataset", study.dataset, self.datasets, f"studies.{name}")
            for key in defaults.keys() - study.model_fields_set:
                setattr(study, key, defaults[key])
            if study.discriminants and not study.limit_events and name in (self.only or [name]):
                raise InputError(f"studies.{name}: `discriminants` require `limit_events` above 0")
        return self


def validate_config(config: Mapping[str, Any]) -> Config:
    """Check every key, and apply the defaults to the studies.

    Parameters
    ----------
    config
        The config as Snakemake has merged it.

    Returns
    -------
    Config
        The validated config.

    Raises
    ------
    InputError
        For the first invalid key, with its path.
    """
    try:
        return Config.model_validate(config)
    except pydantic.ValidationError as error:
        details = error.errors()[0]
        key_path = ".".join(map(str, details["loc"])).removesuffix(".[key]")
        message = details["msg"].removeprefix("Value error, ")
        if details["type"] == "missing" and len(details["loc"]) == 3:  # perhaps a misspelled study
            name = details["loc"][1]
            hint = UnknownNameError("study", name, [s for s in config["studies"] if s != name])
            message = f"a new study requires this key. Otherwise: {hint}"
        if details["type"] == "string_pattern_mismatch" and "sha256" not in key_path:
            message = "a name may hold only letters, digits and _ . -"
        raise InputError(f"{key_path}: {message}" if key_path else message) from None
