// Nothing.
UNWIND range(0, $rows - 1) AS row
MATCH (follower) WHERE id(follower) = $follower[row]
MATCH (followee) WHERE id(followee) = $followee[row]
CREATE (follower)-[:FOLLOWS {
  at: CASE WHEN $at[row] IS NOT NULL THEN datetime.fromepochmillis($at[row]) END,
  load: $load,
  until: CASE WHEN $until[row] IS NOT NULL THEN datetime.fromepochmillis($until[row]) END,
  id: $id[row]
}]->(followee)
