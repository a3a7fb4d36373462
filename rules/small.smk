# On a cluster, a job of any stage that is over sooner than it could be queued runs where Snakemake does.

if SMALL_JOBS:

    ruleorder: small > segment > features > encode > learn > decide > evaluate

    rule small:
        input:
            lambda wildcards: unchanging(SMALL_JOBS[wildcards.name].inputs),
            spec=ancient("{name}.json"),
        output:
            result="{name}.npz",
        log:
            "{name}.log",
        wildcard_constraints:
            name="|".join(map(re.escape, SMALL_JOBS)),
        localrule: True
        conda:
            "../envs/tagloom.yaml"
        threads: lambda wildcards: SMALL_JOBS[wildcards.name].threads
        params:
            python=PYTHON,
            script=lambda wildcards: script(SMALL_JOBS[wildcards.name]),
        shell:
            COMMAND
