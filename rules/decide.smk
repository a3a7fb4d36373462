# Prune and vote; turn scores into probabilities, ranks and kept tags.


rule decide:
    input:
        inputs_of("decide"),
        spec=ancient(artifact("decide", ".json")),
    output:
        result=artifact("decide"),
    log:
        artifact("decide", ".log"),
    conda:
        "../envs/tagloom.yaml"
    threads: threads_of("decide")
    resources:
        mem_mb=memory_of("decide"),
        runtime=runtime_of("decide"),
    params:
        python=PYTHON,
        script=script_of("decide"),
    shell:
        COMMAND
