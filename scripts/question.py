"""Run one analysis of a study, and write its result in every format."""

from dataclasses import replace

from job_context import inputs, outputs, params, snakemake, wildcards

from seplimit.analysis.dispatch import run_analysis, write_outputs
from seplimit.io.summary import SourceSummary, format_sources
from seplimit.pipeline.analysis_input import (
    ClassNames,
    StudyInputs,
    load_class_events,
    load_split_events,
)
from seplimit.pipeline.event_store import EventStore
from seplimit.pipeline.stored_columns import StoredColumns
from seplimit.utils.serialization import read_json, write_json

columns = StudyInputs(**params.columns)
dataset = params.dataset
source = read_json(inputs.origin)
sampling = columns, params.max_events, params.seed
if inputs.get("split"):
    events = load_split_events(EventStore(inputs.events, inputs.split), *sampling)
else:
    classes = ClassNames(**source["classes"]), dataset["signal_label"]
    events = load_class_events(StoredColumns(inputs.events), *sampling, *classes)
events = replace(events, cut=dataset["cut"], columns=dataset["columns"] or None)
options = {"threads": snakemake.threads, "seed": params.seed, **params.options}
options |= {"effort": params.effort, "device": params.device}
result = run_analysis(wildcards.question, events, **options)
summaries = [SourceSummary(**fields) for fields in source["sources"]]
file_lines = [f"{line}." for line in format_sources(summaries)]
source_notes = [note for note in source["notes"] if note not in file_lines]
result.notes.extend([*source_notes, *columns.notes, *events.notes])

origin = f"{params.origin}; {len(events.x):,} of {source['events']:,} events"
yield_lines = ["The weights sum to the yields of all the events."] * (wildcards.question == "audit")
model = write_outputs(
    result,
    events,
    plots=[outputs.png, outputs.pdf],
    plot_title=origin,
    report=outputs.html,
    report_lines=[origin, *file_lines, *yield_lines],
    save_scores=outputs.get("scores"),
    save_model=outputs.get("model"),
)
model_field = {"model": model.to_dict()} if model else {}
write_json(outputs.json, result.to_dict() | model_field | {"origin": origin})
table = result.build_report_table(origin)
table.write(params.caption, csv=outputs.csv, md=outputs.md, tex=outputs.tex)
write_json(outputs.table_json, table.to_dict())
