// One row for each recorded run of a job, the newest first.
MATCH (run:Run)
RETURN run.job AS job, run.started.epochMillis AS started, run.seconds AS seconds,
       run.outcome AS outcome, run.sawLoad AS saw_load, run.addedLoads AS added_loads,
       run.error AS error, run.steps AS steps, run.settings AS settings
ORDER BY started DESC
