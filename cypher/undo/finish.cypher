// Nothing.
MATCH (load:Load {number: $load}) DETACH DELETE load
