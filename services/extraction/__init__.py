"""Turns HTML into main content, metadata and Markdown."""
