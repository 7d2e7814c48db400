// One row for each label and relationship type, with the properties of a sample of 10,000.
CALL db.labels() YIELD label
CALL (label) {
  MATCH (node:$(label)) WITH node LIMIT 10000
  UNWIND keys(node) AS key WITH DISTINCT key ORDER BY key
  RETURN collect(key) AS properties
}
RETURN '(:' + label + ')' AS element, properties ORDER BY element
UNION ALL
CALL db.relationshipTypes() YIELD relationshipType AS type
CALL (type) {
  MATCH (a)-[link:$(type)]->(b) WITH a, link, b LIMIT 10000
  UNWIND keys(link) + [null] AS key WITH DISTINCT labels(a)[0] AS a, key, labels(b)[0] AS b ORDER BY key
  RETURN coalesce(':' + a, '') AS start, coalesce(':' + b, '') AS end, collect(key) AS properties
}
RETURN '(' + start + ')-[:' + type + ']->(' + end + ')' AS element, properties ORDER BY element
