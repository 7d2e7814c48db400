// One row: how many nodes there are, of any kind.
MATCH (node) RETURN count(node) AS nodes
