# Every setting, with its default. Change one here, in a file of your own (--config FILE, or
# Snakemake's --configfile), or on the command line: --set fuzzy-rules.prune.max_rules=10.

images: null  # a folder, or a list of them; null runs the demo
labels: null  # a table of image,labels; a data set such as COCO, VOC or YOLO; `folders`, `keywords` or none
label_column: null  # the column that holds the labels, if its name does not show that
words: []  # labels that need no example: [heron, "otter=a sleek brown otter in a river"]
only: []  # learn these labels and their children alone
ignore: []  # do not learn these, or their children
group: null  # a column of the label file, such as a camera or a site, that no split may cut through
reviews: []  # tables of image,label,answer; they are copied to the output folder and stay
out: results
cache: null  # null keeps it in the output folder

methods: [embedding, concept-rules]  # the first one writes tags.csv
task: auto  # tagging or classification; auto is classification if every image has one label
precision: null  # how many of the kept tags must be right, such as 0.9; null keeps those that are likely right
# fast: DINOv2-small. accurate: SigLIP 2 base, which also understands words. Or a name on the hub, or FILE.onnx.
backbone: auto  # accurate if there are no labels, or a word has a phrase or hardly an example; else fast
int8: true  # false runs the backbone in float32, at under half the speed
tokens: 256  # the patches that DINOv2 sees of an image. More see finer detail, and take longer
device: cpu  # or cuda, or another of onnxruntime's providers
batch: 32  # the images that such a device is given at once
seed: 0

# Corrections of concept-rules, by the names in the output folder's rule book. They last through later runs.
rename: {}  # {"rough orange and black, in the middle": striped fur}
strike: []  # concepts or rules: ["plain white, at the bottom", "polar ← soft white"]

evaluation:  # a `split` column in the label file takes the place of the first four
  holdout: 0.2  # the share of labelled images to test on; the only example of a label is never held out
  train_per_class: null  # or: train on this many of each class, and test on the rest
  repeats: 1  # how many seeded splits to measure on
  refit: true  # tag with a model fitted on all labelled images; false uses the first split's
  bursts: true  # keep near-identical shots on one side of every split
  folds: 3  # calibration folds, for learners that have no leave-one-out formula
  words: 5  # labels an image, for the precision, recall and F1 that papers report
  part: right_eye  # for faces: the part on which clusterings are compared
  references: []  # and tables of your own labels to compare them with

# Settings to try in every combination, judged on validation images. A list gives several grids.
#   sweep: {fuzzy-rules.fuzzify.sets: [3, 4, 5], fuzzy-rules.mine.max_terms: [2, 3]}
sweep: []

# Methods. A recipe names its steps; each says which step it is, what it reads, and its settings.
# The last is called `decide`. `like` starts from another recipe.

embedding:
  features: {step: backbone, reads: [image]}
  normalise: {step: normalise, reads: [features.vector]}
  text: {step: text, reads: [features.vector]}  # left out if the backbone has no text tower
  learn:
    step: kernel-ridge
    reads: [normalise, text]
    gamma: 1  # higher listens only to closer examples
    ridge: null  # higher smooths more; null chooses it from the labels
    max_exact: 10000  # with more labelled images, a low-rank form takes over
  decide:
    step: calibrate
    reads: [learn.relative, learn, text, learn.typical]
    bounded: true  # the first score has seen the unlabelled images, so calibration may not raise it much
    min_examples: 3  # a label with fewer independent examples is not predicted
  locate: {step: locate, reads: [features.region_vectors]}  # so that explanations can show where

concept-rules:
  features: {step: backbone, reads: [image]}  # the same as embedding's, so it is done once
  concepts:
    step: concepts
    reads: [features.region_vectors, features.vector, features.regions, features.looks]
    size: 2000  # a small collection gets fewer
    context: 0.1  # how much a region is judged by the image round it
    marks: false  # true lets borders and watermarks be concepts, for labels that are about them
  fuzzify: {step: fuzzify, reads: [concepts], quantiles: [0.7, 1], lowest: false}
  mine: {step: mine-rules, reads: [fuzzify, concepts, concepts.model], max_terms: 2, min_support: 0.02, min_hits: 0.5, beam: 50}
  prune: {step: prune-rules, reads: [fuzzify, mine.model], min_gain: 1, max_rules: 6, penalty: 0.06}
  # Rules give the scores. These two steps only tell which photos show none of the labels.
  normalise: {step: normalise, reads: [features.vector]}
  familiar: {step: kernel-ridge, reads: [normalise]}
  decide: {step: calibrate, reads: [prune, familiar.typical]}

fuzzy-rules:
  segment:  # left out where the features are of the whole image
    step: grow-regions
    reads: [image]
    tolerance: 14  # how far in CIELAB a pixel may lie from its region's mean
    max_regions: 8
    min_area: 0.02  # as a share of the image
  features:
    step: hand-made
    reads: [image, segment]
    kind: rich  # 315 named colours and textures; paper: its 22 numbers
    scope: auto  # the whole `image`, its `regions`, or `both`; auto is both for paper, image for rich
  # Topics of SIFT codes, at two sizes of patch, are added to those features.
  sift: {step: sift, reads: [image]}
  codes: {step: patch-codes, reads: [sift, sift.places], atoms: 256, grid: 1}
  textures: {step: texture-topics, reads: [features, codes.sums, codes.model], size: 60, name: pattern}
  fine-sift: {step: sift, reads: [image], patch: 8, stride: 6}
  fine-codes: {step: patch-codes, reads: [fine-sift, fine-sift.places], atoms: 256, grid: 1}
  fine-textures: {step: texture-topics, reads: [textures, fine-codes.sums, fine-codes.model], size: 60, name: fine pattern}
  fuzzify:
    step: fuzzify
    reads: [fine-textures]
    sets: 3  # the paper's K
    span: [0, 0.99]  # the quantiles at which the lowest and the highest set peak
  mine:
    step: mine-rules
    reads: [fuzzify, fine-textures]
    max_terms: 2
    min_support: 0.05  # the share of a label's images that must meet a rule
    support_within: label  # `all` takes that share of all images, as the paper does
    min_hits: 1  # and at least this many images
    min_confidence: 0
    min_lift: 2  # confidence, as a multiple of the label's base rate
    beam: 400  # conditions kept for each label and level; null keeps all
    conjunction: product  # or minimum
  prune:
    step: prune-rules
    reads: [fuzzify, mine.model]
    gain: exact  # exact: given the rules already kept. printed: the paper's formula. Or none
    min_gain: 0  # bits that a rule must add
    max_rules: 30  # for each label; null keeps all that have a weight
    penalty: 0.03  # on the rules' weights
    smoothing: 0.75  # how far labels are shared with look-alikes while rules are chosen
  decide: {step: calibrate, reads: [prune]}

color-rules:  # without the topics
  like: fuzzy-rules
  fuzzify: {reads: [features]}
  mine: {reads: [fuzzify, features]}

paper-fuzzy-rules: {like: color-rules, features: {kind: paper}, mine: {max_terms: 3, beam: 600}}  # on its 22 features

# Baselines of the rule methods.

crisp-rules: {like: fuzzy-rules, fuzzify: {crisp: true}}
unpruned-rules: {like: fuzzy-rules, prune: {gain: none}}
svm:
  like: fuzzy-rules
  features: {scope: image}
  learn: {step: svm, reads: [fine-textures], kernel: rbf, costs: [0.4, 1.6]}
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
    size: 2000  # a small collection gets fewer
    nearest: 8  # each region is shared among so many blobs
    constraints: true
    must_weight: 0.15  # what a broken link costs, in mean squared distances to a centre
    cannot_weight: 0.1
    wordnet: auto  # installed, or else fetched. Or a folder, or `none` for co-occurrence alone
  learn:
    step: rank-blobs
    reads: [blobs, blobs.model]
    spread: 0.3  # manifold ranking's alpha; 0 turns it off
    width: 0.1
  decide: {step: calibrate, reads: [learn]}

paper-blob-ranking: {like: blob-ranking, blobs: {size: 500, nearest: 1}, learn: {spread: 0.6}}

neural-blob-ranking:
  like: blob-ranking
  features: {step: backbone, reads: [image]}
  standardise: {reads: [features.region_vectors], components: 128}

# Its ablations, and its baselines on the same regions.
plain-blob-ranking: {like: blob-ranking, blobs: {constraints: false}}
unranked-blobs: {like: blob-ranking, learn: {spread: 0}}
cmrm: {like: plain-blob-ranking, learn: {step: cmrm, reads: [blobs], alpha: 0.1, beta: 0.9}}
translation: {like: plain-blob-ranking, learn: {step: translation, reads: [blobs]}}

sparse-topics:
  features:
    step: sift
    reads: [image]
    side: 300  # images are shrunk to fit this
    patch: 8
    stride: 6
    scales: [1]  # each is a copy of the image with its own patches
    root: true  # RootSIFT
  codes:
    step: patch-codes
    reads: [features, features.places]
    atoms: 1024
    coding: signed  # or positive, or hard
    alpha: 0.15  # the lasso's penalty
  cells:
    step: pyramid
    reads: [codes.sums]
    levels: [0, 1, 2]
    weights: [1.4, 1, 0.7]
    reduce: plsa  # or pca, or none
    size: 500  # topics
    fit_on: cells  # or images
    fit_steps: 30
    fold_in_steps: 3  # stopping early keeps a small cell's topics smooth
    power: 0.5
    normalise: cells
  # The same again for patches about five times as wide, which have their own atoms and topics.
  wide: {step: sift, reads: [image], patch: 16, stride: 4, scales: [0.45, 0.32]}
  wide-codes: {step: patch-codes, reads: [wide, wide.places]}
  wide-cells:
    step: pyramid
    reads: [wide-codes.sums]
    weights: [1.4, 1, 0.7]
    reduce: plsa
    size: 500
    fit_on: cells
    fit_steps: 30
    fold_in_steps: 3
    power: 0.5
    normalise: cells
  learn: {step: svm, reads: [cells, wide-cells], costs: [0.5, 2, 8]}
  decide: {step: calibrate, reads: [learn], own_order: true}

paper-sparse-topics:  # exactly as published
  like: sparse-topics
  features: {patch: 16, stride: 8, root: false, flat: 0}
  cells: {weights: [0.25, 0.25, 0.5], size: 50, fit_on: images, fit_steps: 100, fold_in_steps: 200, power: 1, normalise: none}
  learn: {reads: [cells]}

neural-sparse-topics:
  like: sparse-topics
  features: {step: backbone, patches: true}
  codes: {reads: [features.patches, features.places], alpha: 0.3}
  learn: {reads: [cells]}

scspm:
  like: sparse-topics
  cells: {reads: [codes.maxima], pooling: max, reduce: none, weights: [1, 1, 1], power: 1, normalise: l2}
  wide-cells: {reads: [wide-codes.maxima], pooling: max, reduce: none, weights: [1, 1, 1], power: 1, normalise: l2}
spm:
  like: sparse-topics
  codes: {coding: hard, atoms: 400}
  cells: {reduce: none, weights: [0.25, 0.25, 0.5], power: 1, normalise: l1}
  wide-codes: {coding: hard, atoms: 400}
  wide-cells: {reduce: none, weights: [0.25, 0.25, 0.5], power: 1, normalise: l1}
  learn: {kernel: intersection}

color-levels:
  features: {step: color-patches, reads: [image], side: 400, patch: 16, stride: 8, scales: [1, 0.6, 0.35]}
  words:
    step: visual-words
    reads: [features, features.colours, features.places, features.rgb]
    colour_words: 300
    joint_words: 1000
    dimensions: 32  # words are found among so many principal components; null uses all
    shape_weight: 1.2  # of SIFT against colour, in a joint word
    centre: 0.25  # patches count for less this far from the middle; null counts all alike
  levels:
    step: color-levels
    reads: [words.colour, words.shape, words.joint, words.weight, words.model]
    levels: 3
    keep: 0.5  # the most of a class's patches that a level may keep; the paper has no limit
    rest: 0  # the weight of the parts that are not telling; the paper's is 1
    whole: 0.1  # and of the whole image
    power: 1
    ditc: null  # merge into this many dimensions; null does so only if they are too many to hold
  reduce: {step: reduce, reads: [levels], by: none}  # or pca, or patterns
  learn: {step: svm, reads: [reduce], kernel: intersection, costs: [1, 4, 16]}
  # A second learner, for things that have no upright and whose colours do not tell them apart.
  turned:
    step: visual-words
    reads: [features, features.colours, features.places, features.rgb]
    turn: true  # each patch is turned to its own gradient
    colour_words: 2
    shape_words: 1000
    shape_weight: 1.6
  histograms: {step: word-histograms, reads: [words.weight, words.joint, turned.joint, turned.shape], power: 0.5}
  whole: {step: svm, reads: [histograms], kernel: intersection, costs: [1, 4, 16]}
  decide: {step: calibrate, reads: [learn, whole], blend: true, own_order: true}  # validation weighs the two

levels-alone: {like: color-levels, decide: {reads: [learn]}}
turned-words: {like: color-levels, decide: {reads: [whole]}}
early-fusion:
  like: levels-alone
  histogram: {step: word-histograms, reads: [words.weight, words.joint]}
  learn: {reads: [histogram]}
late-fusion: {like: early-fusion, histogram: {reads: [words.weight, words.colour, words.shape]}}
color-attention:
  like: early-fusion
  histogram: {step: color-attention, reads: [words.colour, words.shape, words.weight, words.model]}

faces:  # needs no labels
  landmarks: {step: landmarks, reads: [image], side: 2048}
  measure: {step: measure-faces, reads: [landmarks, landmarks.parts, landmarks.problems]}
  decide:
    step: granules
    reads: [measure]
    classes: null  # for each part; null chooses 3 to 6
    alpha: 2  # higher narrows the granules
    gamma: 0  # higher widens them
    min_share: 0.05  # a smaller class is dissolved
