"""Expand the config into the steps of each study, and group the steps into jobs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from seplimit.pipeline.config import StudyConfig, TrainingConfig, validate_config
from seplimit.pipeline.event_store import DEFAULT_SUBSET_COUNT
from seplimit.pipeline.outputs import STEP_STAGES, classify_study, list_result_files, plan_outputs
from seplimit.pipeline.resources import TRAINING_FRACTION, JobCost, estimate_cost
from seplimit.pipeline.variable_resolution import VariableResolver

MAX_JOB_SECONDS = 45  # steps share a job up to this much work
MAX_LOADED_EVENTS = {"discriminants": 1_000_000, "timing": 1_000_000, "growth": 50_000}
# For costs before the events are known: the shape of UCI HIGGS, and single precision.
ASSUMED_EVENT_COUNT = 11_000_000
ASSUMED_COLUMN_COUNT = 30
ASSUMED_BYTES_PER_VALUE = 4
ASSUMED_BATCH_SIZE = 256


class Step(NamedTuple):
    """One point of a study.

    Attributes
    ----------
    number, label
        Its position, from 1, and its name in figures.
    variables
        The input variables.
    training
        The keywords of `TrainingSettings`.
    """

    number: int
    label: str
    variables: list[str]
    training: dict[str, Any]


class Plan:
    """The jobs of a run. Construction checks every key and the name of every variable.

    Parameters
    ----------
    config
        The config as Snakemake has merged it.
    workflow_directory
        Where to look for input files that the working directory lacks.

    Attributes
    ----------
    full_config, config : Config
        With all studies, and with those that `only` selects.
    directory : str
        The run's directory.
    datasets, resolvers : dict
        The config and the `VariableResolver` of each dataset in use.
    studies, inputs, steps : dict
        The config, the `StudyInputs` and the steps of each selected study.
    figures, tables, analyses : dict
        Each `OutputSpec` by name.
    """

    def __init__(self, config: Mapping[str, Any], workflow_directory: Path = Path()) -> None:
        self.full_config = full_config = validate_config(config)
        selected = full_config.only or full_config.studies
        self.studies = {name: s for name, s in full_config.studies.items() if name in selected}
        self.config = full_config.model_copy(update={"studies": self.studies})
        self.directory = f"results/{self.config.run}"
        # From all studies, so that `only` changes neither stored events nor default variables.
        self.resolvers = {
            name: VariableResolver(
                name, dataset.resolve_relative_paths(workflow_directory), full_config.studies
            )
            for name, dataset in self.config.datasets.items()
            if any(study.dataset == name for study in self.studies.values())
        }
        self.datasets = {name: resolver.dataset for name, resolver in self.resolvers.items()}
        self.inputs = {n: self.resolvers[s.dataset].inputs[n] for n, s in self.studies.items()}
        self.steps = {n: _build_steps(s, self.inputs[n].variables) for n, s in self.studies.items()}
        self.figures, self.tables, self.analyses = plan_outputs(self.config)

    def list_targets(self) -> list[str]:
        """List the run's figures, tables and summaries.

        Returns
        -------
        list of str
            Their paths.
        """
        return [f"{self.directory}/{file}" for file in list_result_files(self.config)]

    def list_stage_files(self, name: str, stage: str) -> list[str]:
        """List the result files of one stage of a study.

        Parameters
        ----------
        name, stage
            The study, and the name of the rule.

        Returns
        -------
        list of str
            One path for each job. Empty if the study omits the stage.
        """
        study = self.studies[name]
        if stage == "limits" and study.spectator:
            return [f"{self.directory}/tables/{study.limit_analysis}_{name}.json"]
        if not study.has_steps:
            return []
        is_enabled = {"discriminants": study.discriminants, "limits": study.limit_events}
        if stage == "audit":
            return [f"{self.directory}/tables/audit_{name}.json"] if study.score else []
        if not is_enabled.get(stage, True):
            return []
        stem = f"{self.directory}/studies/{name}/{stage}"
        if stage not in STEP_STAGES:
            return [f"{stem}.json"]
        return [f"{stem}/{job[0]}-{job[-1]}.json" for job in self._group_steps(name, stage)]

    def get_steps(self, name: str, span: str | None) -> list[Step]:
        """Return the steps of one job.

        Parameters
        ----------
        name
            The study.
        span
            The first and last number, as "2-5". None selects the last step.

        Returns
        -------
        list of Step
            The steps in order.
        """
        if span is None:
            return self.steps[name][-1:]
        first, last = map(int, span.split("-"))
        return self.steps[name][first - 1 : last]

    def describe_study(self, name: str) -> dict[str, Any]:
        """Return what figures and tables state about a study.

        Parameters
        ----------
        name
            The study.

        Returns
        -------
        dict
            The keywords of `paper.study_results.StudyResults`.
        """
        study = self.studies[name]
        dataset = self.datasets[study.dataset]
        credit = "synthetic events" if dataset.synthetic else dataset.credit
        return {
            "dataset": study.dataset,
            "origin": ", ".join(filter(None, [dataset.title or study.dataset, credit])),
            "synthetic": dataset.synthetic,
            "generator": None if dataset.cut else dataset.generator,
            "prefixes": study.prefixes,
            "is_paper_study": classify_study(self.config, name) == "paper",
            "scores": self.inputs[name].scores,
            "variable_notes": self.inputs[name].notes,
            "labels": [step.label for step in self.steps[name]],
            "variables": [step.variables for step in self.steps[name]],
        }

    def estimate_job_cost(self, stage: str, name: str, span: str | None = None) -> JobCost:
        """Estimate the cost of one job.

        Parameters
        ----------
        stage
            The name of the rule or of the analysis.
        name
            The dataset for "convert" and "split", and otherwise the study.
        span
            As in `get_steps`.

        Returns
        -------
        JobCost
            The total time and the peak memory of its steps.
        """
        if stage in ("convert", "split"):
            column_count = self._count_stored_values(name) or ASSUMED_COLUMN_COUNT
            has_lists = stage == "split" and bool(self.resolvers[name].list_sizes)
            event_count = self._estimate_event_count(name)
            return estimate_cost(stage, event_count, column_count, has_lists=has_lists)
        costs = [self._estimate_step_cost(name, stage, step) for step in self.get_steps(name, span)]
        largest = max(costs, key=lambda cost: cost.memory_mb)
        return largest._replace(seconds=sum(cost.seconds for cost in costs))

    def _group_steps(self, name: str, stage: str) -> list[list[int]]:
        jobs: list[list[int]] = []
        job_seconds = 0.0
        for step in self.steps[name]:
            step_seconds = self._estimate_step_cost(name, stage, step).seconds
            if not jobs or job_seconds + step_seconds > MAX_JOB_SECONDS:
                jobs.append([])
                job_seconds = 0.0
            jobs[-1].append(step.number)
            job_seconds += step_seconds
        return jobs

    def _estimate_step_cost(self, name: str, stage: str, step: Step) -> JobCost:
        study = self.studies[name]
        event_count = self._estimate_event_count(study.dataset)
        max_events = MAX_LOADED_EVENTS.get(stage, event_count)
        if stage in ("limits", *study.analyses):
            max_events = study.limit_events or event_count
        if stage == "limits" and step.number == len(self.steps[name]):
            subset_count = self.datasets[study.dataset].subsets or DEFAULT_SUBSET_COUNT
            max_events = max(max_events, int(TRAINING_FRACTION * event_count / subset_count))
        resolver = self.resolvers[study.dataset]
        batch_size = step.training["batch_size"] or ASSUMED_BATCH_SIZE
        return estimate_cost(
            stage,
            min(event_count, max_events),
            resolver.count_values(step.variables),
            step.training["epochs"],
            batch_size,
            study.effort,
            has_lists=not resolver.list_sizes.keys().isdisjoint(step.variables),
        )

    def _count_stored_values(self, name: str) -> int:
        resolver = self.resolvers[name]
        extra_lists = resolver.list_sizes.keys() & resolver.extra_columns
        return resolver.count_values([*resolver.columns, *extra_lists])

    def _estimate_event_count(self, name: str) -> int:
        """Use the dataset's `events`, or else an estimate that errs high."""
        dataset = self.datasets[name]
        byte_count = sum(path.stat().st_size for path in dataset.input_paths)
        bytes_per_event = ASSUMED_BYTES_PER_VALUE * (self._count_stored_values(name) or 1)
        return dataset.events or byte_count // bytes_per_event or ASSUMED_EVENT_COUNT


def _build_steps(study: StudyConfig, variables: list[str]) -> list[Step]:
    training = study.model_dump(include=set(TrainingConfig.model_fields))
    if study.variants:
        steps = [
            (label, variables, training | variant.model_dump(exclude_unset=True))
            for label, variant in study.variants.items()
        ]
    elif study.prefixes:
        steps = [(name, variables[:count], training) for count, name in enumerate(variables, 1)]
    elif size := study.at_a_time:
        groups = [variables[start : start + size] for start in range(0, len(variables), size)]
        steps = [(_label_variables(group), group, training) for group in groups]
    else:
        steps = [(f"all {len(variables)}", variables, training)]
    return [Step(number, *step) for number, step in enumerate(steps, 1)]


def _label_variables(names: list[str]) -> str:
    """Return the suffix that all names share after an underscore, or else the first name."""
    suffixes = {name.rpartition("_")[2] for name in names}
    return suffixes.pop() if len(suffixes) == 1 and len(names) > 1 else names[0]
