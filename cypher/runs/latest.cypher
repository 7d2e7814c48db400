// One row for each job: its newest run.
MATCH (run:Run)
WITH run ORDER BY run.started DESC
WITH run.job AS job, head(collect(run)) AS run
RETURN job, run.started.epochMillis AS started, run.seconds AS seconds,
       run.outcome AS outcome, run.error AS error
ORDER BY job
