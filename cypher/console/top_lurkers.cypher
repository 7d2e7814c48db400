// The top 20 of the ranking that `delurk rank --save` saved last.
MATCH (user:User) WHERE user.lurkerRank <= 20
RETURN user.lurkerRank AS rank, user.id AS user, user.name AS name, user.lurkerScore AS score,
       COUNT { (user)-[:INTERACTED]->() } AS interactions, COUNT { (user)-[:POSTED]->() } AS posts
ORDER BY rank
