# The tables of the AFS granules paper: four classes of the right eye, beside each baseline, at each α and γ.
#   tagloom run PORTRAITS --config experiments/face-granules.yaml
# For its Rand indices, add --set evaluation.references=FILE with people's labels.
methods: [faces]
evaluation: {part: right_eye}
faces: {decide: {classes: 4}}
