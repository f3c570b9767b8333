"""Writes a release's fixtures by running that release. See ../README.md."""
