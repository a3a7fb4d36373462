# Describe each image or region by numbers.


rule features:
    input:
        inputs_of("features"),
        spec=ancient(artifact("features", ".json")),
    output:
        result=artifact("features"),
    log:
        artifact("features", ".log"),
    conda:
        "../envs/tagloom.yaml"
    threads: threads_of("features")
    resources:
        mem_mb=memory_of("features"),
        runtime=runtime_of("features"),
    params:
        python=PYTHON,
        script=script_of("features"),
    shell:
        COMMAND
