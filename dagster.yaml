# For `dagster dev` without DAGSTER_HOME. A home has its own settings, in .dagster/dagster.yaml.
telemetry:
  enabled: false
nux:
  enabled: false
