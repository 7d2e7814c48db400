// Nothing. Moves the given posts into Replaced nodes.
UNWIND $id AS id
MATCH (author:User)-[:POSTED]->(post:Post {id: id})
CREATE (old:Replaced)
SET old = properties(post), old.was = 'Post', old.by = $load, old.from = author.id
DETACH DELETE post
