"""The figures, tables, verdicts and page of a run, built from its stored measurements."""
