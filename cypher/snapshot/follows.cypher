// The follows by the users in $nodes, as columns; see users.cypher.
MATCH (follower)-[follow:FOLLOWS]->(followee) WHERE id(follower) IN $nodes
WITH follower, followee, properties(follow) AS follow
RETURN keys(follow) AS shape, collect(id(follower)) AS follower, collect(id(followee)) AS followee,
       collect(follow.at.epochMillis) AS at, collect(follow.until.epochMillis) AS until,
       collect(follow.id) AS id
