"""The order of the figures and tables on a run's page."""

from typing import Any

from seplimit.pipeline.outputs import classify_study
from seplimit.pipeline.plan import Plan

PAPER_ORDER = (
    "fig1_separation", "fig2_variables", "fig3_redundant", "undertrained", "table1_timing",
    "fig4_higgs", "table2_higgs", "fig5_susy_roc", "table3_susy", "fig6_susy", "growth",
)  # fmt: skip
COLLAPSED_TABLE_KINDS = ("growth", "cuts", "rules")  # they are long, or repeat their figure
REPEATED_CAPTION = "The figure's values."


def build_outline(plan: Plan) -> dict[str, Any]:
    """Put the paper's outputs in its order, and every other output under its study.

    Parameters
    ----------
    plan
        The run's plan.

    Returns
    -------
    dict
        The entries of the `paper`, the `studies` with their analyses and other entries, and
        `has_verdicts`.
    """
    studies: dict[str, dict[str, Any]] = {
        name: {"part": classify_study(plan.config, name), "analyses": [], "outputs": []}
        | plan.describe_study(name)
        for name in plan.studies
    }
    for analysis in sorted(plan.analyses.values(), key=lambda spec: spec.kind != "audit"):
        studies[analysis.studies[0]]["analyses"].append(analysis._asdict())
    paper_entries = []
    for name in plan.figures | plan.tables:
        for output_format, specs in (("figure", plan.figures), ("table", plan.tables)):
            if (spec := specs.get(name)) and name != "verdicts":
                is_table = output_format == "table"
                is_collapsed = is_table and spec.kind in COLLAPSED_TABLE_KINDS
                entry = {"format": output_format, "is_collapsed": is_collapsed} | spec._asdict()
                figure = plan.figures.get(name)
                if is_table and figure and figure.caption.startswith(spec.caption):
                    entry["caption"] = REPEATED_CAPTION
                has_paper_study = any(studies[study]["is_paper_study"] for study in spec.studies)
                if name in PAPER_ORDER and has_paper_study:
                    paper_entries.append(entry)
                else:
                    studies[spec.studies[0]]["outputs"].append(entry)
    return {
        "paper": sorted(paper_entries, key=lambda entry: PAPER_ORDER.index(entry["name"])),
        "studies": list(studies.items()),
        "has_verdicts": "verdicts" in plan.tables,
    }
