// A row for each recorded contact: who was reached, by whom if that is known, and when.
MATCH (helper:User)-[contact:CONTACTED]->(user:User) WHERE contact.at IS NOT NULL
RETURN user.id AS user, nullIf(helper.id, user.id) AS by, contact.at.epochMillis AS at,
       contact.note AS note
