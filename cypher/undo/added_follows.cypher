// One row: the ids of up to $limit follows that a load added.
MATCH ()-[follow:FOLLOWS {load: $load}]->()
WITH follow LIMIT $limit
RETURN collect(id(follow)) AS ids
