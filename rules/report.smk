# The rules `publish_METHOD` write each method's folder, `tags` the run's tags, `duplicates` its copies,
# and `report` its report.
# These files have fixed names, so each job also leaves a marker whose name is a digest of what they hold.

for marker, published in PUBLISHED.items():

    rule:
        name:
            published.rule
        input:
            [in_out(path) for path in published.inputs],
            spec_of(marker),
        output:
            [reported(path) for path in published.outputs],
            in_out(marker),
        log:
            in_out(PLAN.log(marker)),
        conda:
            "../envs/tagloom.yaml"
        threads: published.threads
        resources:
            **resources(lambda wildcards, job=published: job),
        params:
            job=marker,
            line=published.line,
        message:
            MESSAGE
        run:
            shell(COMMAND) if IN_CONDA else in_worker(params.job, threads, log[0])
