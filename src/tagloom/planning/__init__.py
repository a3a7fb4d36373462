"""From a config to Snakemake jobs: checks, the scan, splits, and a key for every artifact."""
