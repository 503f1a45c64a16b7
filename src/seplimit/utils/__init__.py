"""Process and file utilities that know nothing of events."""
