// Nothing. Turns Replaced nodes back into posts.
MATCH (old) WHERE id(old) IN $ids
OPTIONAL MATCH (author:User {id: old.from})
WITH old, author, old {.*, was: null, by: null, from: null} AS properties
DELETE old
WITH author, properties WHERE author IS NOT NULL
CREATE (author)-[:POSTED]->(post:Post)
SET post = properties
