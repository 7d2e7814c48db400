// One row: the new Ranking nodes' ids, in order. They count only once `unfinished` is gone.
OPTIONAL MATCH (load:Load)
WITH coalesce(max(load.number), 0) AS newest
UNWIND $rankings AS given
CREATE (ranking:Ranking {
  method: given.method, graph: given.graph, settings: given.settings, digest: given.digest,
  since: CASE WHEN given.since IS NOT NULL THEN datetime.fromepochmillis(given.since) END,
  until: CASE WHEN given.until IS NOT NULL THEN datetime.fromepochmillis(given.until) END,
  partial: given.partial, users: given.users, load: newest, unfinished: true
})
RETURN collect(id(ranking)) AS nodes
