"""The values that services exchange and store. No I/O."""
