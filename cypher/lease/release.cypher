// Nothing. With $settled false the lease only expires, so that the next command cleans up.
MATCH (store:DelurkStore {holder: $holder})
SET store.locked = true
REMOVE store.locked
WITH store WHERE store.holder = $holder
SET store.holder = CASE WHEN $settled THEN null ELSE store.holder END,
    store.expires = CASE WHEN $settled THEN null ELSE 0 END
