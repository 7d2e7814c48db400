// One row: the names of the functions that plugins have added, which may do anything.
SHOW USER DEFINED FUNCTIONS YIELD name
RETURN collect(name) AS names
