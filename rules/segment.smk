# Cut each image into regions.


rule segment:
    input:
        inputs_of("segment"),
        spec=ancient(artifact("segment", ".json")),
    output:
        result=artifact("segment"),
    log:
        artifact("segment", ".log"),
    conda:
        "../envs/tagloom.yaml"
    threads: threads_of("segment")
    resources:
        mem_mb=memory_of("segment"),
        runtime=runtime_of("segment"),
    params:
        python=PYTHON,
        script=script_of("segment"),
    shell:
        COMMAND
