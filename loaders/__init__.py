"""Sources of events: each turns its input into a Batch."""
