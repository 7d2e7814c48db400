// One row: the labels, relationship types and property names, for completion.
CALL () { CALL db.labels() YIELD label RETURN collect(label) AS labels }
CALL () { CALL db.relationshipTypes() YIELD relationshipType AS type RETURN collect(type) AS types }
CALL () { CALL db.propertyKeys() YIELD propertyKey AS key RETURN collect(key) AS properties }
RETURN labels, types, properties
