seed: 0
repeats: 1
design: holdout
folds: 5
metric: accuracy
refit: false
plugins: []
options: {}
datasets:
  pets:
    path: pets.csv
    target: kind
    drop: []
    categorical: []
    allow: []
    split:
      train: 0.8
      optimization: 0
      validation: 0
      test: 0.2
pools:
  strong:
    members:
      booster:
        learner: booster
      extra_trees:
        learner: extra_trees
      forest:
        learner: forest
      kernel:
        learner: kernel
      logistic:
        learner: logistic
      network:
        learner: network
      qda:
        learner: qda
        reg_param: 0.1
      shallow_booster:
        learner: shallow_booster
    folds: 5
baselines: {}
selection:
  objectives:
  - auto
  searches:
    swap:
      method: swap
      cascade: false
      tolerance: 0.01
  fusions:
  - auto
  replications: 1
  dynamic: []
  k: 7
studies: {}
comparison:
  alpha: 0.05
