// One row: the ranking whose scores users should carry, as columns.
MATCH (ranking:Ranking) WHERE ranking.shown IS NOT NULL
WITH ranking ORDER BY ranking.shown DESC LIMIT 1
MATCH (user)-[entry:RANKED]->(ranking)
RETURN collect(id(user)) AS user, collect(entry.rank) AS rank, collect(entry.score) AS score
