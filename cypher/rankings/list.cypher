// One row for each saved ranking, in order of time.
MATCH (ranking:Ranking)
RETURN ranking.method AS method, ranking.graph AS graph, ranking.settings AS settings,
       ranking.since.epochMillis AS since, ranking.until.epochMillis AS until,
       ranking.partial AS partial, ranking.digest AS digest, ranking.users AS users,
       ranking.saved.epochMillis AS saved, ranking.shown.epochMillis AS shown
ORDER BY until, since
