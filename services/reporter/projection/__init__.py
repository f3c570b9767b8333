"""The reporter's tables and search index. The store can rebuild all of their data."""
