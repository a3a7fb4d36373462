# Flowers-17 and Flowers-102, with label files from benchmarks/label_flowers.py:
#   tagloom run IMAGES --labels FILE --config experiments/flowers.yaml
methods: [color-levels, turned-words, flower-levels, levels-ditc, levels-patterns, early-fusion, embedding]

# The levels alone, and their baseline, with the settings that suit flowers best.
flower-levels:
  like: levels-alone
  words: &words {colour_words: 500, shape_weight: 1.6}
  levels: {whole: 1, power: 0.5}
early-fusion: {words: *words, histogram: {power: 0.5}}
levels-ditc: {like: flower-levels, levels: {ditc: 2000}}
levels-patterns: {like: levels-ditc, reduce: {by: patterns, size: 800}}
