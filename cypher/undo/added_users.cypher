// One row: the ids of up to $limit users that a load added.
MATCH (user:User {load: $load})
WITH user LIMIT $limit
RETURN collect(id(user)) AS ids
