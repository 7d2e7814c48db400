"""Pure functions from a community's history to results."""
