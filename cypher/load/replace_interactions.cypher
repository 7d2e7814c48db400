// Nothing. Moves the given interactions into Replaced nodes.
UNWIND range(0, $rows - 1) AS row
MATCH (actor) WHERE id(actor) = $actor[row]
MATCH (owner) WHERE id(owner) = $owner[row]
MATCH (actor)-[event:INTERACTED]->(owner)
WHERE all(pair IN [
  [event.at.epochMillis, $at[row]], [event.id, $id[row]],
  [event.post, $post[row]], [event.kind, $kind[row]]
] WHERE coalesce(pair[0], false) = coalesce(pair[1], false))
WITH DISTINCT actor, event, owner
CREATE (old:Replaced)
SET old = properties(event), old.was = 'INTERACTED', old.by = $load,
    old.from = actor.id, old.to = owner.id
DELETE event
