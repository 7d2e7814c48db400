// Nothing. From here on the user's erasure is finished by whichever command comes next.
MATCH (user:User {id: $user})
SET user:Forgetting
MERGE (:Forgotten {hash: $hash})
WITH user
MATCH (load:Load)
SET load.sources = [source IN load.sources |
  CASE WHEN any(word IN split(source, ' ') WHERE word IN [user.id, user.name])
       THEN '(forgotten)' ELSE source END]
