// The 20 users with the most interactions received, then the most followers.
MATCH (user:User)
WITH user, COUNT { (user)<-[:INTERACTED]-() } AS received,
     COUNT { (user)<-[follow:FOLLOWS]-() WHERE follow.until IS NULL } AS followers
ORDER BY received DESC, followers DESC, user.id LIMIT 20
RETURN user.id AS user, user.name AS name, received, followers
