// Nothing. Moves the given spells into Replaced nodes.
UNWIND range(0, $rows - 1) AS row
MATCH (follower) WHERE id(follower) = $follower[row]
MATCH (followee) WHERE id(followee) = $followee[row]
MATCH (follower)-[follow:FOLLOWS]->(followee)
WHERE coalesce(follow.at.epochMillis, false) = coalesce($at[row], false)
WITH DISTINCT follower, follow, followee
CREATE (old:Replaced)
SET old = properties(follow), old.was = 'FOLLOWS', old.by = $load,
    old.from = follower.id, old.to = followee.id
DELETE follow
