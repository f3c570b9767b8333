"""Decides what to fetch and when. The only writer of URL state."""
