"""Readers of file formats.

To add a format, write a module with a function that takes a path and `FormatOptions` and returns
a list of `TableSource`, and add it to `detection.BINARY_FORMATS`. All format modules are imported
together, so each imports a slow library inside its functions.
"""
