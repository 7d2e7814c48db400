// Nothing.
MATCH (store:DelurkStore {holder: $holder})
SET store.locked = true
REMOVE store.locked
WITH store WHERE store.holder = $holder
REMOVE store.holder, store.expires
