"""The reports. Each is implemented once, and serves every interface."""
