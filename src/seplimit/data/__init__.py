"""Validated events: their columns, labels, weights and groups, and the splitter."""
