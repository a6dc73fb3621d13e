# One machine: use every core, and carry on past a data set that fails.
cores: all
keep-going: true
rerun-incomplete: true
