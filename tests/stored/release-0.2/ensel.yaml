# Run with: ensel run ensel.yaml
seed: 0
repeats: 1  # Each repeat draws a new split and new pools.
metric: accuracy  # See `ensel list metric`. Of a list, the first selects.
refit: false  # With true, the exported model is trained on the test rows too.
results: results

datasets:
  pets:  # 90 rows, 4 features, 2 classes
    path: pets.csv
    target: kind
    drop: []  # Columns to ignore, such as ids and free text.
    # group: household  # Rows of one group stay in one split.
    # time: born  # Train on the past, and judge on the future.
    # test_path: test.csv  # A test set of your own.
    # categorical: [zip]  # Numbers that are really categories.
    # split: {train: 0.8, test: 0.2}

pools:
  strong:
    folds: 5  # Members are chosen and fused on out-of-fold predictions.
    members:  # One more trains only that one. See `ensel list learner`.
      logistic: {}
      network: {}
      shallow_booster: {}
      booster: {}
      forest: {}
      extra_trees: {}
      kernel: {}
      qda: {reg_param: 0.1}
      # knn: {n_neighbors: 10}  # Its model holds the training rows.
      # lightgbm: {}  # Also xgboost and catboost, with ensel's extra `boosters`.

selection:
  objectives: [auto]  # `auto` suits the metric, and `paper` is the 22 of Ko et al.
  searches:
    swap: {}  # It finds a size. For a cheaper model: {costs: latency, budget: 2}
  fusions: [auto]
