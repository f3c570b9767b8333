"""The interface to stored crawl state and documents, and the code that both back ends share."""
