# The experiments of Li, Li and Zhang (2015), on Corel5k:
#   tagloom run IMAGES --labels FILE --config experiments/fuzzy-rules.yaml
methods: [fuzzy-rules, rich-rules, crisp-rules, unpruned-rules, svm, jec, plsa-words]

rich-rules: {like: fuzzy-rules, features: {kind: rich}}

# The thresholds and the pruning test as printed.
printed-rules:
  like: fuzzy-rules
  features: {scope: image}
  fuzzify: {sets: 6}
  mine: {support_within: all, min_hits: 0, min_lift: 0, beam: null}
  prune: {gain: printed}

sweep:
  - printed-rules.mine.min_support: [0.05, 0.1, 0.15, 0.2]
    printed-rules.mine.min_confidence: [0.5, 0.6, 0.7, 0.8, 0.85, 0.9]
  - fuzzy-rules.mine.min_support: [0.05, 0.2]
    fuzzy-rules.mine.min_confidence: [0, 0.1, 0.5]
  - fuzzy-rules.fuzzify.sets: [3, 4, 5, 6, 7, 8]
  - fuzzy-rules.prune.gain: [exact, printed, none]
  - fuzzy-rules.prune.min_gain: [0, 0.03, 0.5, 2]
