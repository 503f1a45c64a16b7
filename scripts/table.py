"""Write one table from the studies' measurements."""

from job_context import inputs, outputs, params

from seplimit.paper.study_results import load_study_results
from seplimit.paper.tables import TABLES
from seplimit.utils.serialization import write_json

table = TABLES[params.kind](*load_study_results(dict(params.studies), inputs))
table.write(params.caption, csv=outputs.csv, md=outputs.md, tex=outputs.tex)
write_json(outputs.table_json, table.to_dict())
