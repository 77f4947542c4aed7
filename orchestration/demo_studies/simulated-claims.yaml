kind: narratives
description: Simulated insurance claims at five invented intersections
licence: Simulated data, free of any restriction
source:
  files: [data/simulated-claims/simulated_claims.csv]

columns:
  date: date
  light: category
  dark: {type: boolean, sql: light = 'dark'}

id: claim_id
date: date
text: narrative
target: configuration
sheet:
  IV.direction: iv_direction

location: location
locations: data/simulated-claims/simulated_locations.csv
severity: severity
night: dark

split:
  strategy: count
  holdout: 120
