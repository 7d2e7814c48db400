// Nothing.
UNWIND range(0, $rows - 1) AS row
MATCH (user) WHERE id(user) = $user[row]
MATCH (ranking) WHERE id(ranking) = $ranking[row]
CREATE (user)-[:RANKED {rank: $rank[row], score: $score[row]}]->(ranking)
