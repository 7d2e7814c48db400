// One row: the ids of up to $limit of a user's relationships.
MATCH (:User {id: $user})-[relationship]-()
WITH DISTINCT relationship LIMIT $limit
RETURN collect(id(relationship)) AS ids
