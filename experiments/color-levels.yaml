# The experiments of the colour levels paper, on Soccer:
#   tagloom run IMAGES --labels folders --config experiments/color-levels.yaml
methods:
  - color-levels
  - levels-ditc
  - levels-patterns
  - levels-pca
  - paper-levels
  - early-fusion
  - late-fusion
  - color-attention
  - embedding
evaluation: {train_per_class: 25, repeats: 10, refit: false}

levels-ditc: {like: color-levels, levels: {ditc: 1000}}
levels-patterns: {like: levels-ditc, reduce: {by: patterns}}
levels-pca: {like: color-levels, reduce: {by: pca}, learn: {kernel: linear}}
paper-levels: {like: levels-ditc, levels: {keep: 1, rest: 1, whole: 1, evenness: 0}}

sweep:
  - color-levels.levels.ditc: [100, 300, 1000, 3000, null]
  - color-levels.levels.levels: [0, 1, 2, 3]
