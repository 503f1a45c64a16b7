"""Formats, tables, plots and pages that depend on no result type."""
