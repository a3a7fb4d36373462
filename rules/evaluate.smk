# Measure each method, and each cell of a sweep, on held-out images.


rule evaluate:
    input:
        inputs_of("evaluate"),
        spec=ancient(artifact("evaluate", ".json")),
    output:
        result=artifact("evaluate"),
    log:
        artifact("evaluate", ".log"),
    conda:
        "../envs/tagloom.yaml"
    threads: threads_of("evaluate")
    resources:
        mem_mb=memory_of("evaluate"),
        runtime=runtime_of("evaluate"),
    params:
        python=PYTHON,
        script=script_of("evaluate"),
    shell:
        COMMAND
