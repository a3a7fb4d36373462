# A job is a script, a spec that says what to do, and one artifact. Each stage's rule is this one under
# its own name, so a new step or method needs no new rule.


rule step:
    input:
        lambda wildcards: unchanging(job_of(wildcards).inputs),
        spec=ancient(f"{STEM}.json"),
    output:
        result=f"{STEM}.npz",
    log:
        f"{STEM}.log",
    wildcard_constraints:
        stage="none",
    conda:
        "../envs/tagloom.yaml"
    threads: lambda wildcards: job_of(wildcards).threads
    resources:
        **resources(job_of),
    params:
        python=PYTHON,
        script=lambda wildcards: script(job_of(wildcards)),
    shell:
        COMMAND
