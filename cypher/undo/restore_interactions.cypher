// Nothing. Turns Replaced nodes back into interactions.
MATCH (old) WHERE id(old) IN $ids
OPTIONAL MATCH (from:User {id: old.from}), (to:User {id: old.to})
WITH old, from, to, old {.*, was: null, by: null, from: null, to: null} AS properties
DELETE old
WITH from, to, properties WHERE from IS NOT NULL
CREATE (from)-[event:INTERACTED]->(to)
SET event = properties
