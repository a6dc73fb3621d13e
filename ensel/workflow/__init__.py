"""From a config to Snakemake jobs: validation, planning, stamps and the cache."""
