"""One partition's tables, counters and outbox, and the journal that commits them together."""
