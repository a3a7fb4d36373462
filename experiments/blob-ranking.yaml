# blob-ranking with its baselines and ablations, on hand-made and on neural regions:
#   tagloom run IMAGES --labels FILE --config experiments/blob-ranking.yaml
methods:
  - blob-ranking
  - paper-blob-ranking
  - plain-blob-ranking
  - unranked-blobs
  - plain-unranked-blobs
  - cmrm
  - translation
  - neural-blob-ranking

plain-unranked-blobs: {like: plain-blob-ranking, learn: {spread: 0}}
