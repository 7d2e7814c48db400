// Nothing.
MATCH (user:User {id: $user}) DETACH DELETE user
