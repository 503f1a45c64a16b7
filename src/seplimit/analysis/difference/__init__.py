"""Test whether two samples differ, and find where."""
