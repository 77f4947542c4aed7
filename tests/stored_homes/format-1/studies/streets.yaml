kind: routes
licence: Simulated
source:
  files:
  - data/streets
split:
  holdout: 2
  validation: 2
