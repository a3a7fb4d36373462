# The experiments of the colour levels paper, on Soccer:
#   tagloom run IMAGES --labels folders --config experiments/color-levels.yaml
methods:
  - color-levels
  - levels-alone
  - turned-words
  - levels-ditc
  - levels-patterns
  - with-patterns
  - levels-pca
  - paper-levels
  - early-fusion
  - late-fusion
  - color-attention
  - embedding
evaluation: {train_per_class: 25, repeats: 10, refit: false}

levels-ditc: {like: levels-alone, levels: {ditc: 1000}}
levels-patterns: {like: levels-ditc, reduce: {by: patterns, size: 800}}
with-patterns:  # as a third learner; metrics.json gives its share as weight_3
  like: color-levels
  merged: {step: color-levels, reads: [words.colour, words.shape, words.joint, words.weight, words.model], ditc: 1000}
  patterns: {step: reduce, reads: [merged], by: patterns, size: 800}
  third: {step: svm, reads: [patterns], kernel: intersection, costs: [1, 4, 16]}
  decide: {reads: [learn, whole, third]}
levels-pca: {like: levels-alone, reduce: {by: pca}, learn: {kernel: linear}}
paper-levels: {like: levels-ditc, levels: {keep: 1, rest: 1, whole: 1, evenness: 0}}

sweep:
  - levels-alone.levels.ditc: [100, 300, 1000, 3000, null]
  - levels-alone.levels.levels: [0, 1, 2, 3]
  - levels-patterns.reduce.size: [50, 200, 800, 3200]
