// The peer of `seek`: support and preconditions of $user's five patterns, counted in Cypher.
// One pass over each pattern's instances, with the target bound by index and the closing follow
// looked up between two bound nodes.
MATCH (target:User {id: $user})
CALL (target) {
  MATCH (target)<-[link:FOLLOWS]-(other)
  RETURN 'reciprocity' AS pattern, null AS via, other, link AS leg, link
  UNION ALL
  MATCH (target)-[leg:FOLLOWS]->(via)-[link:FOLLOWS]->(other)
  RETURN 'transitivity' AS pattern, via, other, leg, link
  UNION ALL
  MATCH (target)-[leg:FOLLOWS]->(via)<-[link:FOLLOWS]-(other)
  RETURN 'common-followee' AS pattern, via, other, leg, link
  UNION ALL
  MATCH (target)<-[leg:FOLLOWS]-(via)-[link:FOLLOWS]->(other)
  RETURN 'common-follower' AS pattern, via, other, leg, link
  UNION ALL
  MATCH (target)<-[leg:FOLLOWS]-(via)<-[link:FOLLOWS]-(other)
  RETURN 'cycle' AS pattern, via, other, leg, link
}
WITH target, pattern, via, other, leg, link
WHERE other <> target AND leg.until IS NULL AND link.until IS NULL
OPTIONAL MATCH (target)-[closing:FOLLOWS]->(other)
WHERE closing.until IS NULL
  AND coalesce(closing.at >= leg.at, true) AND coalesce(closing.at >= link.at, true)
WITH pattern, via, count(closing) AS support, count(*) AS preconditions
RETURN pattern, via.id AS intermediate, support, preconditions
