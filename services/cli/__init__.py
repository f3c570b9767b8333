"""The command line: argument parsing and terminal output, on top of api.Client."""
