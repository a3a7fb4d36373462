# The experiments of the sparse coding and PLSA paper, on Scene-15:
#   tagloom run IMAGES --labels folders --config experiments/sparse-topics.yaml
# For Caltech-101, add --set evaluation.train_per_class=15 (or 30).
methods: [sparse-topics, paper-sparse-topics, scspm, scspm-pca, spm, embedding]
evaluation: {train_per_class: 100, repeats: 10, refit: false}

scspm-pca: {like: scspm, cells: {reduce: pca, size: 50}}

sweep:
  - sparse-topics.cells.size: [25, 50, 100, 200, 500]
  - sparse-topics.codes.atoms: [256, 512, 1024, 2048]
  - sparse-topics.codes.coding: [hard, positive, signed]
  - sparse-topics.cells.levels: [[0], [1], [2], [0, 1, 2]]
  - sparse-topics.cells.reduce: [plsa, pca, none]
