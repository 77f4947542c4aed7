# Dagster's settings for this home. Roadproof writes this file once; your edits are kept.
telemetry:
  enabled: false
nux:
  enabled: false

# Without workers a build uses every core, so runs take turns. One study's runs always do.
concurrency:
  runs:
    max_concurrent_runs: 1
    tag_concurrency_limits:
      - {key: study, value: {applyLimitPerUniqueValue: true}, limit: 1}
run_queue:
  dequeue_interval_seconds: 2
run_monitoring:
  enabled: true
  start_timeout_seconds: 300

# Steps report through the event log, so their standard output is not captured.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

retention:
  schedule:
    purge_after_days: 30
  sensor:
    purge_after_days:
      skipped: 1
      success: 30
      failure: 30
