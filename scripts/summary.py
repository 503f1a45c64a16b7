"""Write the measurements of all studies as flat CSV files."""

from job_context import inputs, outputs, params

from seplimit.paper.study_results import build_summary_tables, load_study_results
from seplimit.reporting.tables import write_csv

for name, table in build_summary_tables(load_study_results(dict(params.studies), inputs)).items():
    write_csv(table, outputs[name])
