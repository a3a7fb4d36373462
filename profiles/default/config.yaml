# Artifacts are named by digests and written atomically, so Snakemake need keep no records of its own.
rerun-triggers: mtime
drop-metadata: true
rerun-incomplete: true
scheduler: greedy
show-failed-logs: true
