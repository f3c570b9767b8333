"""Pure decisions about URLs and documents, with no I/O."""
