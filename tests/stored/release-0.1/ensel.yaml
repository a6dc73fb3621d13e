datasets:
  pets: {path: pets.csv, target: kind}
pools:
  mixed: {generator: bagging, learner: [knn, qda, mlp, tree, naive_bayes], params: {mlp: {hidden: 2}}, size: 6}
correlation: {objectives: [me, q], max_size: 3, ensembles: 5, replications: 2}
selection:
  searches: {ga: {size: 6, generations: 2, population: 4}}
  fusions: [stacking]
