# Snakemake reads this by itself. The profiles to choose from are in config/profiles.
# Its default scheduler solves a linear program after each job, which takes longer than most jobs.
scheduler: greedy
