"""The index diet: finds redundant URLs, and the rules that drop them without losing content."""
