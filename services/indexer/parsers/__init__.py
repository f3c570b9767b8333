"""One `Parser` for each file format, and the registry that selects one by media type."""
