"""Images of the first pages of documents, rendered concurrently with the crawl."""
