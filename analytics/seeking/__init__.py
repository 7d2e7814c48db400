"""The best way to win a follow."""
