# Windeatt (2005), reconstructed: can the training rows tell when members begin to overfit?
results: results/windeatt2005
repeats: 10

datasets:
  cancer: {source: cancer, split: &halves {train: 0.5, test: 0.5}}
  card: {source: card, split: *halves}
  heart: {source: heart, split: *halves}
  ionosphere: {source: ionosphere, split: *halves}
  vote: {source: vote, split: *halves}
  sonar: {source: sonar, split: *halves}

complexity:
  learner: mlp
  generator: restarts
  size: 100
  grid:
    hidden: [2, 4, 8, 16]
    epochs: [1, 2, 4, 8, 16, 32, 64]
  noise: [0, 0.2]
  fusions: [spectral, weighted, trained]
