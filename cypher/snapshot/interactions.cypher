// The interactions by the users in $nodes, as columns; see users.cypher.
MATCH (actor)-[event:INTERACTED]->(owner) WHERE id(actor) IN $nodes
WITH actor, owner, properties(event) AS event
RETURN keys(event) AS shape, collect(id(actor)) AS actor, collect(id(owner)) AS owner,
       collect(event.at.epochMillis) AS at, collect(event.kind) AS kind, collect(event.post) AS post,
       collect(event.postAt.epochMillis) AS post_at, collect(event.estimated) AS estimated,
       collect(event.id) AS id
