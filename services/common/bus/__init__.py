"""The interface to durable, partitioned event logs, and the events' encoding and routing."""
