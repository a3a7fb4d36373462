# The two baselines on Duygulu et al.'s own blobs, given as a table with id,blobs,labels,split:
#   tagloom run TABLE --labels TABLE --config experiments/blob-table.yaml
methods: [cmrm, translation]

cmrm:
  blobs: &blobs {step: table, reads: [image], columns: [blobs], count: 501}
  decide: {own_order: true}  # as published
translation:
  blobs: *blobs
  decide: {own_order: true}
