// One row: the salted hashes of the ids that loads must leave out.
MATCH (forgotten:Forgotten) RETURN collect(forgotten.hash) AS hashes
