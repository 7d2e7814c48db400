// One row: the ids of the users who carry a score.
MATCH (user:User) WHERE user.lurkerRank IS NOT NULL
RETURN collect(id(user)) AS ids
