"""The indexer service: turns responses into stored documents, and reports their metadata."""
