# The experiments of Li, Li and Zhang (2015), on Corel5k:
#   tagloom run IMAGES --labels FILE --config experiments/fuzzy-rules.yaml
methods: [fuzzy-rules, color-rules, paper-fuzzy-rules, crisp-rules, unpruned-rules, svm, jec, plsa-words]

# The thresholds and the pruning test as printed.
printed-rules:
  like: paper-fuzzy-rules
  features: {scope: image}
  fuzzify: {sets: 6, span: null}
  mine: {support_within: all, min_hits: 0, min_lift: 0, beam: null}
  prune: {gain: printed, smoothing: 0, penalty: 0.3}

sweep:
  - printed-rules.mine.min_support: [0.05, 0.1, 0.15, 0.2]
    printed-rules.mine.min_confidence: [0.5, 0.6, 0.7, 0.8, 0.85, 0.9]
  - fuzzy-rules.mine.min_support: [0.05, 0.2]
    fuzzy-rules.mine.min_confidence: [0, 0.1, 0.5]
  - fuzzy-rules.fuzzify.sets: [2, 3, 4, 6]
  - fuzzy-rules.mine.max_terms: [1, 2, 3]
  - paper-fuzzy-rules.mine.beam: [200, 600]
    paper-fuzzy-rules.fuzzify.sets: [3, 6]
  - fuzzy-rules.prune.gain: [exact, printed, none]
  - fuzzy-rules.prune.max_rules: [5, 10, 30, null]
  - fuzzy-rules.prune.smoothing: [0, 0.5, 0.75]
