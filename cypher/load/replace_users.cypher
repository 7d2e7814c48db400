// Nothing. Keeps the users' old values in Replaced nodes, and sets the new ones.
UNWIND range(0, $rows - 1) AS row
MATCH (user) WHERE id(user) = $node[row]
CREATE (old:Replaced)
SET old = properties(user), old.was = 'User', old.by = $load, old.from = user.id
SET user.name = $name[row], user.reads = $reads[row],
    user.joined = CASE WHEN $joined[row] IS NOT NULL THEN datetime.fromepochmillis($joined[row]) END,
    user.lastSeen = CASE WHEN $last_seen[row] IS NOT NULL THEN datetime.fromepochmillis($last_seen[row]) END,
    user.bot = $bot[row], user.staff = $staff[row], user.deactivated = $deactivated[row],
    user.crawled = CASE WHEN $crawled[row] IS NOT NULL THEN datetime.fromepochmillis($crawled[row]) END,
    user.followersCut = $followers_cut[row], user.followeesCut = $followees_cut[row]
