# Write each method's folder, then the report. These files have fixed names, so each job also leaves
# a marker whose name is a digest, and first removes the marker of the results that it replaces.

for marker, published in PUBLISHED.items():

    rule:
        name:
            f"{published.script}_{Path(marker).parent.name}".removesuffix("_report")
        input:
            unchanging(published.inputs),
            spec=ancient(str(Path(marker).with_suffix(".json"))),
        output:
            published.outputs,
            result=marker,
        log:
            str(Path(marker).with_suffix(".log")),
        localrule: published.small
        conda:
            "../envs/tagloom.yaml"
        threads: published.threads
        resources:
            **resources(lambda wildcards, job=published: job),
        params:
            python=PYTHON,
            script=script(published),
            markers=lambda wildcards, output: str(Path(output.result).parent),
        shell:
            REPLACING_COMMAND
