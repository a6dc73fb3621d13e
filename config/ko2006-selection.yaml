# Ko, Sabourin and Britto (2006), section VI: 22 objectives x 30 runs x 64,000 ensembles.
results: results/ko2006-selection

datasets:
  nist_digits:  # Tested on all 34,051 digits of other writers.
    source: nist_digits
    split: {train: 5000, optimization: 10000, validation: 10000}

pools:
  knn:
    learner: knn
    params: {n_neighbors: 1}
    size: 100
    features: 32
    scale: false  # All features are shares.

selection:
  objectives: [paper]
  searches:
    ga: {population: 128, generations: 500, mutation: 0.01, crossover: 0.8, min_size: 3}
  fusions: [majority]
  replications: 30

correlation: {objectives: [paper], replications: 6}  # For the objectives' mutual correlations.
