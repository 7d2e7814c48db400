"""Crawlers of live services. They only read."""
