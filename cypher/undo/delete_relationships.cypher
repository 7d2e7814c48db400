// Nothing.
MATCH ()-[relationship]->() WHERE id(relationship) IN $ids
DELETE relationship
