// One row: the ids of up to $limit interactions that a load added.
MATCH ()-[event:INTERACTED {load: $load}]->()
WITH event LIMIT $limit
RETURN collect(id(event)) AS ids
