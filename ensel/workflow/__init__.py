"""From a config to Snakemake jobs: validation, settings, fingerprints and the cache."""
