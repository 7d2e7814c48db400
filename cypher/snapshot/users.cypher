// The users in $nodes as columns. collect() skips nulls, so there is one row for each set of
// properties, in which every column is either whole or empty.
MATCH (node) WHERE id(node) IN $nodes
WITH node, properties(node) AS user
RETURN keys(user) AS shape, collect(id(node)) AS node,
       collect(coalesce(toString(user.id), elementId(node))) AS id,
       collect(toString(user.name)) AS name,
       collect(user.joined.epochMillis) AS joined, collect(user.lastSeen.epochMillis) AS last_seen,
       collect(user.reads) AS reads, collect(user.bot) AS bot, collect(user.staff) AS staff,
       collect(user.deactivated) AS deactivated, collect(user.crawled.epochMillis) AS crawled,
       collect(user.followersCut) AS followers_cut, collect(user.followeesCut) AS followees_cut
