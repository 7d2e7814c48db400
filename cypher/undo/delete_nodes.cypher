// Nothing.
MATCH (node) WHERE id(node) IN $ids
DETACH DELETE node
