# snakemake --profile profiles/slurm ...   or   tagloom run ... --slurm
# For your site, add: --default-resources slurm_partition=NAME slurm_account=NAME
executor: slurm
jobs: 200
local-cores: 2
retries: 2  # each try asks for more memory and time
latency-wait: 60
slurm-status-command: squeue  # sacct never answers on a cluster without accounting
slurm-init-seconds-before-status-checks: 10
