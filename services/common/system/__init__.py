"""Files, processes and other operating system resources."""
