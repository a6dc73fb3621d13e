# Slurm, through Snakemake's official plugin (the `slurm` extra).
executor: slurm
jobs: 100
cores: 4  # The most that one group of short jobs asks for.
local-cores: 2  # Downloads run on the submitting host.
retries: 2  # Each retry doubles the memory and the run time.
keep-going: true
rerun-incomplete: true
latency-wait: 60

# Set these here, or with --default-resources slurm_account=NAME slurm_partition=NAME
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition

# The default status command needs accounting, and hangs on a cluster without it.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 8

# Short jobs that follow each other share one submission. A failure costs its whole group's work,
# so no group spans data sets: do not add `group-components`.
groups:
  - split=prepare
  - pool=prepare
  - oracle=prepare
  - probabilities=prepare
  - diversity=prepare
  - select=selection
  - evaluate=selection
