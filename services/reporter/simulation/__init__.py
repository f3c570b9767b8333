"""Simulates a crawl over the crawl graph, to predict the effect of a rule change."""
