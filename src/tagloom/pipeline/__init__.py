"""From a config to Snakemake jobs, and the work of each job."""
