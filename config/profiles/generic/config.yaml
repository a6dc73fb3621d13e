# Any scheduler with a submit command (the `cluster` extra). This one is written for PBS Pro.
# Put your account and queue on it, as in: -A my_account -q my_queue
executor: cluster-generic
cluster-generic-submit-cmd: >-
  qsub -V -l select=1:ncpus={threads}:mem={resources.mem_mb}mb -l walltime={resources.runtime}:00
cluster-generic-status-cmd: status.sh  # Without one, a job that the scheduler kills is never missed.
cluster-generic-cancel-cmd: qdel
jobs: 100
cores: 4  # The most that one group of short jobs asks for.
local-cores: 2
retries: 2
keep-going: true
rerun-incomplete: true
latency-wait: 60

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
