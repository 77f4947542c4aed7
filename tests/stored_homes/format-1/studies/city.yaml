licence: Simulated
source:
  files:
  - data/city
  deliveries: increments
columns:
  light: category
  speed: integer
  victims: integer
  day: date
id: id
date: day
target:
  column: outcome
  classes:
  - none
  - injury
split:
  strategy: share
  holdout: 0.2
experiments:
  main:
    features:
    - light
    - speed
    models:
      families:
      - logistic
      trials: 1
      folds: 2
      ablation: false
