// One row: how many records of contacts with $users there were.
MATCH (:User)-[contact:CONTACTED]->(user:User) WHERE user.id IN $users
DELETE contact
RETURN count(*) AS removed
