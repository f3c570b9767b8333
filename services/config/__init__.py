"""Loading, validation and merging of the configuration."""
