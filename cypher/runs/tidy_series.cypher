// Nothing. Marks the rankings with the digests in $drop for deletion, and makes the one with the
// digest $shown the one whose scores users carry.
MATCH (store:DelurkStore)
SET store.scoresOutdated = true
WITH store
MATCH (ranking:Ranking) WHERE ranking.digest IN $drop OR ranking.digest = $shown
SET ranking.unfinished = CASE WHEN ranking.digest IN $drop THEN true END,
    ranking.shown = CASE WHEN ranking.digest = $shown THEN datetime({timezone: 'Z'}) END
