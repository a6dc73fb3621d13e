# A new measure against the built-in ones, on the ten UCI sets, at fixed sizes.
results: results/compare
plugins: [config/plugins/ochiai.py]

datasets:
  cancer: {source: cancer}
  card: {source: card}
  heart: {source: heart}
  ionosphere: {source: ionosphere}
  letter: {source: letter}
  satellite: {source: satellite}
  segmentation: {source: segmentation, official_split: false}  # Its 210 training rows are too few.
  sonar: {source: sonar}
  vote: {source: vote}
  wdbc: {source: wdbc}

repeats: 5
metric: [accuracy, f1_macro]

pools:
  subspace: {generator: random_subspace, learner: tree, features: 0.5, size: 50}
  bagging: {generator: bagging, learner: tree, size: [25, 50]}  # A list sweeps.
  boosting: {generator: boosting, learner: tree, params: {min_samples_leaf: 5}, size: 50}

baselines:
  boosted: {learner: booster}

correlation:
  objectives: [paper, vote_brier, ochiai, compound_ochiai]
  replications: 2

selection:
  objectives:
    [paper, vote_brier, tandem, focal, quadratic, margin_distance, ochiai, compound_ochiai]
  searches:
    swap: {size: [5, 11, 21]}
    drep: {size: [5, 11, 21]}
    clustering: {size: [5, 11, 21]}
  fusions: [majority, weighted, naive_bayes, stacking]

studies:
  decomposition: {draws: 3}

comparison: {control: mve}
