"""Projects the crawl into local tables and indexes, and answers reports and searches from them."""
