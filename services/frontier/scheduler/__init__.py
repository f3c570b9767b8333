"""Chooses the host and the URLs of each lease, within politeness and the crawl's limits."""
