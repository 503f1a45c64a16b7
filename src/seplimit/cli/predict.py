"""The subcommand ``predict``. It imports no learner, so that it starts quickly."""

import json
from argparse import Namespace
from dataclasses import asdict

from seplimit.analysis.prediction import predict_files
from seplimit.cli.outputs import check_output_paths, print_notes
from seplimit.export.saved_model import load_model
from seplimit.io.options import ReadOptions
from seplimit.io.score_column import SCORE_COLUMN, TREE_NAME
from seplimit.reporting.escaping import escape_control_characters


def run_predict_command(options: Namespace) -> None:
    """Score files with a saved model, and print what was written.

    Parameters
    ----------
    options
        The parsed command line.
    """
    check_output_paths(options)
    model = load_model(options.model, threads=options.threads)
    cut = (model.cut if options.cut is None else options.cut) or None
    read_options = ReadOptions(
        options.files,
        friend=options.friend,
        columns=options.columns or model.columns,
        variables=options.variables,
        cut=cut,
    )
    summary = predict_files(model, read_options, options.output)
    print_notes(summary.notes)
    if options.json:
        fields = {"output": str(options.output), "column": SCORE_COLUMN, "cut": cut}
        print(json.dumps(fields | asdict(summary), indent=2, ensure_ascii=False))
        return
    tree = f":{TREE_NAME}" if options.output.suffix.lower() == ".root" else ""
    entry_count = sum(file["read"] for file in summary.files)
    lines = [
        f"Wrote {entry_count:,} entries of the column {SCORE_COLUMN} to {options.output}{tree}"
    ]
    for file in summary.files:
        lines.append(f"  {file['file']}: scored {file['scored']:,} of {file['read']:,} entries")
    if cut:
        lines.append(f"The score is NaN where the cut {cut} fails.")
    print("\n".join(map(escape_control_characters, lines)))
