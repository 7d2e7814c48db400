"""The store: a community's events in Neo4j."""
