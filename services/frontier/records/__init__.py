"""How links, fetch results, feeds and rules change URL records."""
