preset: us-accidents
description: Simulated accidents in the US Accidents format
licence: Simulated data, free of any restriction
source:
  files: [data/simulated-us-accidents]

# Three families and five trials keep the demo short.
experiments:
  main:
    models: {families: [prior, logistic, lightgbm], trials: 5}
