// The removals by the users in $nodes, as columns; see users.cypher.
MATCH (user)-[:REMOVED]->(removal) WHERE id(user) IN $nodes
WITH user, properties(removal) AS removal
RETURN keys(removal) AS shape, collect(id(user)) AS user, collect(removal.at.epochMillis) AS at,
       collect(removal.id) AS id
