// One row: the newest load's number, or 0.
OPTIONAL MATCH (load:Load) RETURN coalesce(max(load.number), 0) AS load
