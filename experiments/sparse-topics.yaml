# The experiments of the sparse coding and PLSA paper, on Scene-15:
#   tagloom run IMAGES --labels folders --config experiments/sparse-topics.yaml
# For Caltech-101, add --set evaluation.train_per_class=15 (or 30).
methods: [sparse-topics, paper-sparse-topics, scspm, scspm-pca, spm, embedding]
evaluation: {train_per_class: 100, repeats: 10, refit: false}

scspm-pca: {like: scspm, cells: {reduce: pca, size: 50}, wide-cells: {reduce: pca, size: 50}}

# On the narrow patches alone.
narrow: {like: sparse-topics, learn: {reads: [cells]}}
sweep:
  - narrow.cells.size: [25, 50, 100, 200, 500]
  - narrow.codes.atoms: [256, 512, 1024, 2048]
  - narrow.codes.coding: [hard, positive, signed]
  - narrow.cells.levels: [[0], [1], [2], [0, 1, 2]]
  - narrow.cells.reduce: [plsa, pca, none]
