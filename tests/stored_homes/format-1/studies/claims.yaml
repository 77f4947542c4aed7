experiments:
  main:
    claude:
      examples: 0
    reader: claude
id: claim_id
kind: narratives
licence: Simulated
source:
  files:
  - data/claims/simulated_claims.csv
split:
  holdout: 8
  strategy: count
target: configuration
text: narrative
