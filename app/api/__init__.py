"""The Python API, one file per group of commands."""
