// Nothing.
MATCH (load:Load {number: $load}) REMOVE load.unfinished
