// Nothing.
UNWIND range(0, $rows - 1) AS row
MATCH (actor) WHERE id(actor) = $actor[row]
MATCH (owner) WHERE id(owner) = $owner[row]
CREATE (actor)-[:INTERACTED {
  at: CASE WHEN $at[row] IS NOT NULL THEN datetime.fromepochmillis($at[row]) END,
  load: $load, kind: $kind[row], post: $post[row],
  postAt: CASE WHEN $post_at[row] IS NOT NULL THEN datetime.fromepochmillis($post_at[row]) END,
  estimated: $estimated[row], id: $id[row]
}]->(owner)
