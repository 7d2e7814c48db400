"""What every layer shares: events, windows, errors and progress."""
