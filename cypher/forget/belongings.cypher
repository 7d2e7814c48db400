// One row: the ids of up to $limit nodes that hold a user's posts, removals or undo data.
CALL () {
  MATCH (:User {id: $user})-[:POSTED|REMOVED]->(node) RETURN node
  UNION
  MATCH (node:Replaced) WHERE node.from = $user OR node.to = $user RETURN node
}
WITH node LIMIT $limit
RETURN collect(id(node)) AS ids
