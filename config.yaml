# Every setting, with its default. Change one here, in a file of your own (--config FILE, or
# Snakemake's --configfile), or on the command line: --set fuzzy-rules.prune.max_rules=10.

images: null  # a folder; null runs the demo
labels: null  # a table with the columns image,labels (and perhaps split), or `folders`
out: results
cache: null  # null keeps it in the output folder

methods: [embedding, concept-rules]  # the first one writes tags.csv
task: auto  # tagging or classification; auto is classification if every image has one label
backbone: fast  # fast: DINOv2-small. accurate: SigLIP base, which also understands words
int8: true  # false runs the backbone in float32, at under half the speed
words: []  # labels to look for that have no example; they need the accurate backbone
seed: 0

evaluation:  # a `split` column in the label file takes the place of the first four
  holdout: 0.2  # the share of labelled images to test on
  train_per_class: null  # or: train on this many of each class, and test on the rest
  repeats: 1  # how many seeded splits to measure on
  refit: true  # tag with a model fitted on all labelled images; false uses the first split's
  folds: 3  # calibration folds, for learners that have no leave-one-out formula
  words: 5  # labels an image, for the precision, recall and F1 that papers report

# Settings to try in every combination, judged on validation images. A list gives several grids.
#   sweep: {fuzzy-rules.fuzzify.sets: [3, 4, 5], fuzzy-rules.mine.max_terms: [2, 3]}
sweep: []

# Methods. A recipe names its steps; each says which step it is, what it reads, and its settings.
# The last is called `decide`. `like` starts from another recipe.

embedding:
  features: {step: backbone, reads: [image]}
  normalise: {step: normalise, reads: [features.vector]}
  learn:
    step: kernel-ridge
    reads: [normalise]
    gamma: 1  # higher listens only to closer examples
    ridge: 0.05  # higher smooths more
    max_exact: 10000  # with more labelled images, a low-rank form takes over
  text: {step: text, reads: [features.vector]}  # used with the accurate backbone only
  decide: {step: calibrate, reads: [learn, text]}

concept-rules:
  features: {step: backbone, reads: [image]}  # the same as embedding's, so it is done once
  concepts:
    step: concepts
    reads: [features.region_vectors, features.vector, features.regions]
    size: 2000  # a small collection gets fewer
    context: 0.5  # how much a region is judged by the image round it
  fuzzify: {step: fuzzify, reads: [concepts], quantiles: [0.7, 1], lowest: false}
  mine: {step: mine-rules, reads: [fuzzify, concepts], max_terms: 2, min_support: 0.02, min_hits: 0.5, beam: 50}
  prune: {step: prune-rules, reads: [fuzzify, mine.model], min_gain: 4, max_rules: 16, penalty: 0.02}
  decide: {step: calibrate, reads: [prune]}

fuzzy-rules:
  segment:
    step: grow-regions
    reads: [image]
    tolerance: 14  # how far in CIELAB a pixel may lie from its region's mean
    max_regions: 8
    min_area: 0.02  # as a share of the image
  features:
    step: hand-made
    reads: [image, segment]
    kind: paper  # paper: 22 numbers. rich: 315
    scope: auto  # the whole `image`, its `regions`, or `both`; auto is both for paper, image for rich
  fuzzify:
    step: fuzzify
    reads: [features]
    sets: 3  # the paper's K
  mine:
    step: mine-rules
    reads: [fuzzify, features]
    max_terms: 3
    min_support: 0.05  # the share of a label's images that must meet a rule
    support_within: label  # `all` takes that share of all images, as the paper does
    min_hits: 1  # and at least this many images
    min_confidence: 0
    min_lift: 2  # confidence, as a multiple of the label's base rate
    beam: 300  # conditions kept for each label and level; null keeps all
    conjunction: product  # or minimum
  prune:
    step: prune-rules
    reads: [fuzzify, mine.model]
    gain: exact  # exact: given the rules already kept. printed: the paper's formula. Or none
    min_gain: 0.1  # bits that a rule must add
    max_rules: 80  # for each label
    penalty: 0.3  # on the rules' weights
  decide: {step: calibrate, reads: [prune]}

# Baselines of the rule methods.

crisp-rules: {like: fuzzy-rules, fuzzify: {crisp: true}}
unpruned-rules: {like: fuzzy-rules, prune: {gain: none}}
svm:
  like: fuzzy-rules
  features: {scope: image}
  learn: {step: svm, reads: [features], kernel: rbf, costs: [0.4, 1.6]}
  decide: {reads: [learn]}
jec:
  features: {step: histograms, reads: [image]}
  learn:
    step: transfer-labels
    reads: [features.rgb, features.hsv, features.lab, features.gabor, features.haar]
    neighbours: 5
  decide: {step: calibrate, reads: [learn], own_order: true}
plsa-words:
  like: jec
  learn: {step: plsa-words, topics: 150}
  decide: {own_order: false}

blob-ranking:
  segment:
    step: cut-regions
    reads: [image]
    max_regions: 10
    max_cut: 0.5  # stop before a split that adds more than this to the normalised cut
  features: {step: hand-made, reads: [image, segment], kind: blob, scope: regions}
  standardise: {step: standardise, reads: [features], components: 36}
  blobs:
    step: blobs
    reads: [standardise]
    size: 500
    constraints: true
    must_weight: 0.15  # what a broken link costs, in mean squared distances to a centre
    cannot_weight: 0.1
    wordnet: auto  # installed, or else fetched. Or a folder, or `none` for co-occurrence alone
  learn:
    step: rank-blobs
    reads: [blobs, blobs.model]
    spread: 0.6  # manifold ranking's alpha; 0 turns it off
    width: 0.1
  decide: {step: calibrate, reads: [learn]}

neural-blob-ranking:
  like: blob-ranking
  features: {step: backbone, reads: [image]}
  standardise: {reads: [features.region_vectors], components: 128}

# Its ablations, and its baselines on the same regions.
plain-blob-ranking: {like: blob-ranking, blobs: {constraints: false}}
unranked-blobs: {like: blob-ranking, learn: {spread: 0}}
cmrm: {like: plain-blob-ranking, learn: {step: cmrm, reads: [blobs], alpha: 0.1, beta: 0.9}}
translation: {like: plain-blob-ranking, learn: {step: translation, reads: [blobs]}}
