"""Turn a config into Snakemake jobs: validation, settings, fingerprints and the cache."""
