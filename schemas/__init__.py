"""Avro schemas of every event version, and the Cassandra tables."""
