"""Whole-process benchmarks on loopback. A peer is another crawler, run for comparison."""
