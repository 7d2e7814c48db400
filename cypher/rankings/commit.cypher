// Nothing. The new rankings take the place of those with the same settings and window, and of
// partial ones with the same start. The one in $shown becomes the one whose scores users carry.
MATCH (new:Ranking) WHERE id(new) IN $nodes
SET new.saved = datetime({timezone: 'Z'}), new.unfinished = null
SET new.shown = CASE WHEN id(new) = $shown THEN new.saved END
WITH collect(new) AS news
MATCH (store:DelurkStore)
SET store.scoresOutdated = CASE WHEN $shown IS NOT NULL THEN true END
WITH store, news
MATCH (old:Ranking) WHERE NOT id(old) IN $nodes AND any(new IN news WHERE
  coalesce(old.since, false) = coalesce(new.since, false)
  AND (old.partial OR coalesce(old.until, false) = coalesce(new.until, false))
  AND [old.method, old.graph, old.settings] = [new.method, new.graph, new.settings])
SET old.unfinished = true
