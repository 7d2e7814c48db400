"""The private Neo4j of a workspace."""
