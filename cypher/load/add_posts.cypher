// Nothing.
UNWIND range(0, $rows - 1) AS row
MATCH (author) WHERE id(author) = $author[row]
CREATE (author)-[:POSTED]->(:Post {
  at: CASE WHEN $at[row] IS NOT NULL THEN datetime.fromepochmillis($at[row]) END,
  load: $load, id: $id[row], text: $text[row], tags: $tags[row]
})
