// One row: the new load's number. The load counts only once `unfinished` is gone.
OPTIONAL MATCH (earlier:Load)
WITH coalesce(max(earlier.number), 0) + 1 AS number
CREATE (load:Load {number: number, at: datetime({timezone: 'Z'}), unfinished: true})
SET load += $record
RETURN number
