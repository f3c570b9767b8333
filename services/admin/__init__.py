"""Commands that change a crawl."""
