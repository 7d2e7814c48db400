// Nothing. Each of $users was contacted by $by. With no $by, the record starts at the user too.
MATCH (user:User) WHERE user.id IN $users
MATCH (helper:User {id: coalesce($by, user.id)})
MERGE (helper)-[contact:CONTACTED {at: datetime({epochMillis: $at})}]->(user)
SET contact.note = $note
