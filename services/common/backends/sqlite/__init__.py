"""The embedded bus and store."""
