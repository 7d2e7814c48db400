"""The lurking paper's studies, each a tidy table."""
