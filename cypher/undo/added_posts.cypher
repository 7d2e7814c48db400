// One row: the ids of up to $limit posts that a load added.
MATCH (post:Post {load: $load})
WITH post LIMIT $limit
RETURN collect(id(post)) AS ids
