"""Separates the main content of a page from its boilerplate."""
