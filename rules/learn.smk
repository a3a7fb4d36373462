# Learn from the labels.


rule learn:
    input:
        inputs_of("learn"),
        spec=ancient(artifact("learn", ".json")),
    output:
        result=artifact("learn"),
    log:
        artifact("learn", ".log"),
    conda:
        "../envs/tagloom.yaml"
    threads: threads_of("learn")
    resources:
        mem_mb=memory_of("learn"),
        runtime=runtime_of("learn"),
    params:
        python=PYTHON,
        script=script_of("learn"),
    shell:
        COMMAND
