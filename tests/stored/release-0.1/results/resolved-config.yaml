seed: 0
repeats: 1
design: holdout
folds: 5
metric: accuracy
plugins: []
options: {}
datasets:
  pets:
    path: pets.csv
    target: kind
    drop: []
    categorical: []
    split:
      train: 0.4
      optimization: 0.2
      validation: 0.2
      test: 0.2
pools:
  mixed:
    generator: bagging
    learner:
    - knn
    - qda
    - mlp
    - tree
    - naive_bayes
    params:
      mlp:
        hidden: 2
    size: 6
    scale: true
    samples: 1.0
correlation:
  objectives:
  - me
  - q
  min_size: 3
  max_size: 3
  ensembles: 5
  replications: 2
selection:
  objectives:
  - auto
  searches:
    ga:
      method: ga
      size:
      - 6
      population: 4
      generations: 2
      mutation: 0.01
      crossover: 0.8
      elite: 1
  fusions:
  - stacking
  replications: 1
comparison:
  alpha: 0.05
