# scan → segment → features → encode → learn → decide → evaluate → report
#
# Settings and each method's recipe are in config.yaml.


include: "rules/scan.smk"


workdir: PLAN.out


include: "rules/common.smk"
include: "rules/step.smk"
include: "rules/segment.smk"
include: "rules/features.smk"
include: "rules/encode.smk"
include: "rules/learn.smk"
include: "rules/decide.smk"
include: "rules/evaluate.smk"
include: "rules/report.smk"
include: "rules/small.smk"


rule all:
    default_target: True
    input:
        list(PUBLISHED),
        [path for job in PUBLISHED.values() for path in job.outputs],
