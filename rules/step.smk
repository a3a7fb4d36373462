# Steps from other packages run under this rule, and the rule of every other step is derived from it.
rule step:
    input:
        planned_inputs,
    output:
        f"{CACHE}/own/step-{{key}}/{{part}}.npz",
    log:
        f"{CACHE}/logs/{{key}}-{{part}}.log",
    priority: lambda wildcards: planned(wildcards).priority
    conda:
        "../envs/tagloom.yaml"
    threads: lambda wildcards: planned(wildcards).threads
    resources:
        **resources(planned),
    params:
        job=planned_output,
        line=lambda wildcards: planned(wildcards).line,
    message:
        MESSAGE
    run:
        shell(COMMAND) if IN_CONDA else in_worker(params.job, threads, log[0])


# On a cluster, a rule whose jobs are all over sooner than they could be queued runs where Snakemake does.
SUBMITTED = {job.rule for job in PLAN.jobs.values() if not job.small}
workflow.localrules(*({job.rule for job in PLAN.jobs.values()} - SUBMITTED))


# Under a limit on the rate of jobs, each job that ends has Snakemake reconsider all others once a second from then on,
# which soon takes a whole core. Its default limit is never reached here, so only one that the user has set is kept.
onstart:
    rate = workflow.scheduling_settings.max_jobs_per_timespan
    if MODULE_CONFIG is None and rate and (rate.max_jobs, rate.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


onsuccess:
    stop_workers()
