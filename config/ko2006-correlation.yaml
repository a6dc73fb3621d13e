# Ko, Sabourin and Britto (2006), section V: 234,000 ensembles for Table II.
results: results/ko2006-correlation
repeats: 5  # Five pools of six replications make the paper's 30 draws.

datasets:  # The splits and subspaces of Table I.
  wdbc: {source: wdbc, subspace: 5, split: {train: 284, test: 284}}
  satellite: {source: satellite, subspace: 4, split: {train: 4435, test: 2000}}
  segmentation: {source: segmentation, subspace: 4, split: {train: 210, test: 2100}}
  letter: {source: letter, subspace: 12, split: {train: 10007, test: 9993}}

pools:
  naive_bayes: {learner: naive_bayes, size: 18, min_accuracy: 0.5}
  qda: {learner: qda, size: 18, min_accuracy: 0.5}
  mlp: {learner: mlp, params: {hidden: 20}, size: 18, min_accuracy: 0.5}

correlation: {objectives: [paper], min_size: 3, max_size: 15, ensembles: 50, replications: 6}
