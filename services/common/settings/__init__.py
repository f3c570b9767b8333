"""The settings that users configure."""
