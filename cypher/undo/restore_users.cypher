// Nothing. Gives users the values that Replaced nodes kept.
MATCH (old) WHERE id(old) IN $ids
OPTIONAL MATCH (user:User {id: old.from})
SET user += old {
  .name, .joined, .lastSeen, .reads, .bot, .staff, .deactivated,
  .crawled, .followersCut, .followeesCut
}
DELETE old
