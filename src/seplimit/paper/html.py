"""The self-contained page of a run, assembled from its finished figures and tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seplimit.reporting.html import encode_data_url, render_page
from seplimit.utils.serialization import read_json


def render_run_page(
    run_directory: Path, outline: Mapping[str, Any], provenance: Mapping[str, Any]
) -> str:
    """Render the page of a run.

    Parameters
    ----------
    run_directory
        The directory that holds config.yaml, figures/ and tables/.
    outline
        The output of `pipeline.page_outline.build_outline`.
    provenance
        The content of provenance.json.

    Returns
    -------
    str
        The HTML document.
    """

    def encode_figure(name: str) -> str:
        return encode_data_url((run_directory / f"figures/{name}.png").read_bytes(), "image/png")

    studies = dict(outline["studies"])
    return render_page(
        "run.html",
        run=run_directory.name,
        paper_outputs=outline["paper"],
        has_verdicts=outline["has_verdicts"],
        studies=studies,
        datasets={study["dataset"]: study for study in studies.values()},
        event_counts={source["dataset"]: source["events"] for source in provenance["inputs"]},
        provenance=provenance,
        config=(run_directory / "config.yaml").read_text(encoding="utf-8"),
        encode_figure=encode_figure,
        read_table=lambda name: read_json(run_directory / f"tables/{name}.table.json"),
    )
