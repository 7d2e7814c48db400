// One row: the store's own node as a map (null if there is none), and the server's clock.
OPTIONAL MATCH (store:DelurkStore)
RETURN properties(store) AS store, timestamp() AS now
