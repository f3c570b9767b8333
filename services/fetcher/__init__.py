"""The fetcher service: turns leases into responses. It has no durable state."""
