// Nothing.
MATCH (store:DelurkStore) REMOVE store.scoresOutdated
