"""The `seplimit` command."""
