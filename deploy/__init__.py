"""Ways to run Crawlsight and the servers that it needs."""
