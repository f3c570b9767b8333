"""The implementations of the bus and the store."""
