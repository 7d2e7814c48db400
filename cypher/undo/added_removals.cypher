// One row: the ids of up to $limit removals that a load added.
MATCH (removal:Removal {load: $load})
WITH removal LIMIT $limit
RETURN collect(id(removal)) AS ids
