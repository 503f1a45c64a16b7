"""Write the run's page, and then its provenance."""

from pathlib import Path

from job_context import inputs, outputs, params

from seplimit.paper.html import render_run_page
from seplimit.pipeline.provenance import get_versions
from seplimit.utils.atomic import write_atomically
from seplimit.utils.serialization import read_json, write_json

origins = [read_json(path) for path in inputs.origins]
provenance = {"versions": get_versions(), "code": params.code_hashes, "inputs": origins}
html = render_run_page(Path(outputs.page).parent, params.outline, provenance)
with write_atomically(outputs.page) as temporary_path:
    temporary_path.write_text(html, encoding="utf-8")
write_json(outputs.provenance, provenance)
