// One row for each load, the oldest first.
MATCH (load:Load)
RETURN load.number AS load, load.at.epochMillis AS loaded, load.sources AS sources,
       load.users AS users, load.follows AS follows, load.interactions AS interactions,
       load.posts AS posts, load.removals AS removals, load.replaced AS replaced,
       load.leftOut AS left_out, load.first AS first, load.last AS last
ORDER BY load
