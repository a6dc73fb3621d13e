# The demo: both of Ko et al.'s studies, on the digits that come with scikit-learn.
datasets:
  digits: {source: digits}

pools:
  knn:
    generator: random_subspace
    learner: knn
    params: {n_neighbors: 1}
    size: 100
    features: 0.25
    scale: false  # All pixels share one unit.

correlation:
  objectives: [paper]

selection:
  objectives: [paper]
  searches:
    ga: {population: 128, generations: 500}
  fusions: [majority]
  replications: 10
