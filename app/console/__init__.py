"""The Cypher console. `session` runs what is entered; `prompt` and `script` are its two inputs."""
