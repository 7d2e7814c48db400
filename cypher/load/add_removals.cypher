// Nothing.
UNWIND range(0, $rows - 1) AS row
MATCH (user) WHERE id(user) = $user[row]
CREATE (user)-[:REMOVED]->(:Removal {
  at: CASE WHEN $at[row] IS NOT NULL THEN datetime.fromepochmillis($at[row]) END,
  load: $load, id: $id[row]
})
