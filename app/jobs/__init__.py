"""Jobs: a TOML file says what to do, `runner` does it once, and `scheduler` keeps the timetable."""
