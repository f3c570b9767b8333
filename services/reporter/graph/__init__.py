"""Batch jobs that build the link graph, PageRank and the crawl graph from the projection."""
