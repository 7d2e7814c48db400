// The posts by the users in $nodes, as columns; see users.cypher.
MATCH (author)-[:POSTED]->(post) WHERE id(author) IN $nodes
WITH author, properties(post) AS post
RETURN keys(post) AS shape, collect(id(author)) AS author, collect(post.at.epochMillis) AS at,
       collect(post.id) AS id, collect(post.text) AS text, collect(post.tags) AS tags
