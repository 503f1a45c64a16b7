"""The figures and tables that a config produces, with their inputs and captions."""

from typing import Literal, NamedTuple

from seplimit.pipeline.config import Config, StudyConfig
from seplimit.synthetic.hzz import FourLeptons

STEP_STAGES = ("ksg", "networks", "limits")  # the stages that every step has
SUSY_STUDIES = ("susy_low", "susy_high", "susy_all")
PAPER_DATASETS = {  # by study; a study of the same name on another dataset is the user's
    "gaussian_separation": "gaussian_ladder",
    "gaussian_variables": "gaussian_shifts",
    "gaussian_redundant": "gaussian_shifts",
    "gaussian_undertrained": "gaussian_widths",
    **dict.fromkeys(("higgs_high", "higgs_low", "higgs_all"), "higgs"),
    **dict.fromkeys(SUSY_STUDIES, "susy"),
}
DEFAULT_GROWTH_STUDIES = ("higgs_high", "susy_all")  # one for each UCI sample
BANDS_NOTE = " Lines and bands are the mean and RMS over subsets."
BARS_NOTE = " The limit's bars are its 95% interval."


class OutputSpec(NamedTuple):
    """A figure or a table.

    Attributes
    ----------
    name
        The stem of its files.
    kind
        A key of `paper.figures.FIGURES` or `paper.tables.TABLES`, or the name of an analysis.
    studies, stages
        The results that it shows.
    caption, label
        Its caption, and its number in the paper.
    """

    name: str
    kind: str
    studies: tuple[str, ...]
    stages: tuple[str, ...]
    caption: str
    label: str = ""


PAPER_FIGURES = [
    OutputSpec("fig1_separation", "separation", ("gaussian_separation",), STEP_STAGES,
        "JSD before and after the network, for Gaussians that move apart." + BANDS_NOTE,
        "Figure 1"),
    OutputSpec("fig2_variables", "steps", ("gaussian_variables",), STEP_STAGES,
        "JSD as independent Gaussian variables are added." + BANDS_NOTE, "Figure 2"),
    OutputSpec("fig3_redundant", "steps", ("gaussian_redundant",), STEP_STAGES,
        "JSD as variables are added, some of them functions of earlier ones." + BANDS_NOTE,
        "Figure 3"),
    OutputSpec("fig4_higgs", "steps", ("higgs_high",), STEP_STAGES,
        "JSD as the high-level HIGGS variables are added." + BANDS_NOTE + BARS_NOTE, "Figure 4"),
    OutputSpec("fig5_susy_roc", "rocs", SUSY_STUDIES, ("networks",),
        "ROC curves of the SUSY networks." + BANDS_NOTE, "Figure 5"),
    OutputSpec("fig6_susy", "steps", ("susy_all",), STEP_STAGES,
        "JSD as the SUSY variables are added, the low-level ones first." + BANDS_NOTE + BARS_NOTE,
        "Figure 6"),
    OutputSpec("undertrained", "variants", ("gaussian_undertrained",), STEP_STAGES,
        "Networks with too few nodes or epochs, against JSD before (mean and RMS)."),
]  # fmt: skip
PAPER_TABLES = [
    OutputSpec("table1_timing", "timing", ("higgs_high",), ("timing",),
        "Time for JSD before, by the paper's estimator on one core.", "Table I"),
    OutputSpec("table2_higgs", "published", ("higgs_high",), STEP_STAGES,
        "JSD (bit) and AUC for the high-level HIGGS variables, beside the published values.",
        "Table II"),
    OutputSpec("table3_susy", "published", SUSY_STUDIES, STEP_STAGES,
        "JSD (bit) and AUC for the SUSY variable sets, beside the published values.", "Table III"),
    OutputSpec("verdicts", "verdicts", tuple(PAPER_DATASETS), STEP_STAGES,
        "Each claim of the paper, against what this run measured."),
]  # fmt: skip
LECTURE_CAPTIONS = {
    "boundaries": "Each method's boundary D(x) = 1/2, beside the exact one.",
    "grid_search": "The efficiencies of the random grid search's cuts, under the exact ROC curve.",
    "squared_loss": "A network trained with squared loss on labels of 0 and 1 learns p(s|x).",
}
ANALYSIS_CAPTIONS = {
    "limit": "The limit, and what its classifier reaches on held-out events.",
    "scan": "What each variable adds to the limit.",
    "select": "The smallest set of variables that keeps the information.",
    "audit": "Each score against the limit of the variables.",
    "diff": "Whether and where the two samples differ.",
    "matrix": "The limit of each pair of classes.",
}
GROWTH_CAPTION = "Each estimate against the number of events that it learns from."
COMPARISON_CAPTION = "Each method's JSD on held-out events, against the limit."

type SpecsByName = dict[str, OutputSpec]


def plan_outputs(config: Config) -> tuple[SpecsByName, SpecsByName, SpecsByName]:
    """List the outputs of all studies in a config.

    Parameters
    ----------
    config
        The validated config.

    Returns
    -------
    figures, tables, analyses : dict
        The outputs by name. Each analysis has both a figure and a table.
    """
    figures = _select_paper_outputs(PAPER_FIGURES, config)
    tables = _select_paper_outputs(PAPER_TABLES, config)
    analyses: SpecsByName = {}
    plotted_studies = {spec.studies[0] for spec in figures.values() if spec.kind != "rocs"}
    if studies := tuple(name for name in config.studies if _has_growth(config, name)):
        growth = OutputSpec("growth", "growth", studies, (*STEP_STAGES, "growth"), GROWTH_CAPTION)
        figures["growth"] = growth._replace(caption=GROWTH_CAPTION + BARS_NOTE)
        tables["growth"] = growth
    for name, study in config.studies.items():
        for kind in study.analyses:
            analyses |= _make_spec(kind, name, ANALYSIS_CAPTIONS[kind], ())
        if not study.has_steps:
            continue
        if name not in plotted_studies:
            caption = "The limit, and what classifiers reach." + BARS_NOTE
            figures |= _make_spec("study", name, caption, (*STEP_STAGES, "audit"))
        tables |= _make_spec("study", name, "JSD (bit) and AUC at each step.", STEP_STAGES)
        if study.discriminants:
            stages = ("discriminants", "limits")
            figures |= _make_spec("discriminants", name, COMPARISON_CAPTION, stages)
            tables |= _make_spec("discriminants", name, COMPARISON_CAPTION, stages)
        if "rgs" in study.discriminants:
            tables |= _make_spec("cuts", name, "The grid search's best cuts.", ("discriminants",))
        if "rulefit" in study.discriminants:
            tables |= _make_spec("rules", name, "RuleFit's rules.", ("discriminants",))
        for kind, caption in LECTURE_CAPTIONS.items() if is_lecture_example(config, study) else ():
            if kind != "grid_search" or "rgs" in study.discriminants:
                stem = f"{name}_{kind}"
                figures[stem] = OutputSpec(stem, kind, (name,), ("discriminants",), caption)
    return figures, tables, analyses


def list_result_files(config: Config) -> list[str]:
    """List the figures, tables and summaries of all studies in a config.

    Parameters
    ----------
    config
        The validated config.

    Returns
    -------
    list of str
        Their paths, relative to the run's directory.
    """
    figures, tables, analyses = plan_outputs(config)
    suffixes = ("csv", "md", "tex", "table.json")
    files = [f"figures/{name}.{suffix}" for name in figures | analyses for suffix in ("pdf", "png")]
    files += [f"tables/{name}.{suffix}" for name in tables | analyses for suffix in suffixes]
    files += [f"tables/{name}.{suffix}" for name in analyses for suffix in ("json", "html")]
    for name, study in config.studies.items():
        files += [f"tables/audit_{name}_scores.csv"] if study.save_scores else []
        files += [f"models/{study.limit_analysis}_{name}.onnx"] if study.save_model else []
    return [*files, "measurements.csv", "limits.csv", "discriminants.csv"]


def classify_study(config: Config, name: str) -> Literal["paper", "lecture", "user"]:
    """Tell the shipped studies from the user's.

    Parameters
    ----------
    config
        The validated config.
    name
        The study.

    Returns
    -------
    str
        The part of the run's page that shows it.
    """
    dataset_name = config.studies[name].dataset
    if not config.studies[name].has_steps:
        return "user"
    if PAPER_DATASETS.get(name) == dataset_name:
        return "paper"
    return "lecture" if name == "hzz" and config.datasets[dataset_name].generator else "user"


def is_lecture_example(config: Config, study: StudyConfig) -> bool:
    """Test whether a study compares discriminants on the lecture's uncut sample.

    Parameters
    ----------
    config
        The validated config.
    study
        One of its studies.

    Returns
    -------
    bool
        True if the exact discriminant of both masses applies.
    """
    dataset = config.datasets[study.dataset]
    is_complete = not (dataset.cut or dataset.variables or dataset.exclude)
    has_both_masses = is_complete and study.variables in ([], FourLeptons().columns)
    return bool(study.discriminants) and dataset.generator == "hzz" and has_both_masses


def _has_growth(config: Config, name: str) -> bool:
    """Default to the studies whose estimates can approach the paper's published values."""
    study = config.studies[name]
    if study.growth is not None:
        return study.growth
    is_generated = config.datasets[study.dataset].generator
    is_paper_study = classify_study(config, name) == "paper"
    return name in DEFAULT_GROWTH_STUDIES and is_paper_study and not is_generated


def _make_spec(kind: str, study: str, caption: str, stages: tuple[str, ...]) -> SpecsByName:
    return {f"{kind}_{study}": OutputSpec(f"{kind}_{study}", kind, (study,), stages, caption)}


def _select_paper_outputs(specs: list[OutputSpec], config: Config) -> SpecsByName:
    """Restrict each output to the paper's studies in `config`, and drop it if there is none."""
    available = {name for name in config.studies if classify_study(config, name) == "paper"}
    return {
        spec.name: spec._replace(studies=studies)
        for spec in specs
        if (studies := tuple(name for name in spec.studies if name in available))
    }
