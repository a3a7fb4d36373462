# Flowers-17 and Flowers-102, with label files from benchmarks/label_flowers.py:
#   tagloom run IMAGES --labels FILE --config experiments/flowers.yaml
methods: [color-levels, levels-ditc, levels-patterns, early-fusion, embedding]

color-levels:
  words: {colour_words: 500, shape_weight: 1.6}
  levels: {whole: 1, power: 0.5}
early-fusion: {histogram: {power: 0.5}}
levels-ditc: {like: color-levels, levels: {ditc: 2000}}
levels-patterns: {like: levels-ditc, reduce: {by: patterns}}
