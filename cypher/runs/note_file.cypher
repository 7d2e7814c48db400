// Nothing. Remembers a file by hashes alone. Without $load, it keeps the load that it had.
MERGE (file:LoadedFile {key: $key})
SET file.stamp = $stamp, file.content = $content
WITH file WHERE $load IS NOT NULL
OPTIONAL MATCH (file)-[earlier:LOADED_BY]->()
DELETE earlier
WITH DISTINCT file
MATCH (load:Load {number: $load})
CREATE (file)-[:LOADED_BY]->(load)
