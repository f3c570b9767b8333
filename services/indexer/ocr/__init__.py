"""Reads scanned pages in a low-priority child process, beside the indexer's other work."""
