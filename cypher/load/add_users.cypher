// One row: the new nodes' ids, in order. Each parameter is a column, or null if it is empty.
UNWIND range(0, $rows - 1) AS row
CREATE (user:User {
  id: $id[row], load: $load, name: $name[row], reads: $reads[row],
  joined: CASE WHEN $joined[row] IS NOT NULL THEN datetime.fromepochmillis($joined[row]) END,
  lastSeen: CASE WHEN $last_seen[row] IS NOT NULL THEN datetime.fromepochmillis($last_seen[row]) END,
  bot: $bot[row], staff: $staff[row], deactivated: $deactivated[row],
  crawled: CASE WHEN $crawled[row] IS NOT NULL THEN datetime.fromepochmillis($crawled[row]) END,
  followersCut: $followers_cut[row], followeesCut: $followees_cut[row]
})
RETURN collect(id(user)) AS nodes
