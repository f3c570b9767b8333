"""Starts and supervises services."""
