"""Reading labelled events from files and downloads."""
