// One row: the ids of up to $limit of the rankings' RANKED relationships.
MATCH ()-[entry:RANKED]->(ranking) WHERE id(ranking) IN $nodes
WITH entry LIMIT $limit
RETURN collect(id(entry)) AS ids
