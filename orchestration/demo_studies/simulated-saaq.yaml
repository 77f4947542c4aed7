preset: saaq
description: Simulated collisions in the SAAQ's format
licence: Simulated data, free of any restriction
source:
  files: [data/simulated-saaq]

# One experiment, three families and five trials keep the demo short.
experiments:
  headline:
    models: {families: [prior, logistic, lightgbm], trials: 5}
  no_blank_cap: null
  pedestrian: null
