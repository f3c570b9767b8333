"""XML feed parsing and ingestion."""
