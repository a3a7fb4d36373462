# Recode features with what the training images show: centres, codebooks, fuzzy sets.


rule encode:
    input:
        inputs_of("encode"),
        spec=ancient(artifact("encode", ".json")),
    output:
        result=artifact("encode"),
    log:
        artifact("encode", ".log"),
    conda:
        "../envs/tagloom.yaml"
    threads: threads_of("encode")
    resources:
        mem_mb=memory_of("encode"),
        runtime=runtime_of("encode"),
    params:
        python=PYTHON,
        script=script_of("encode"),
    shell:
        COMMAND
