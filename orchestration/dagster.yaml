# Dagster's settings for this home. Roadproof writes this file once; your edits are kept.
telemetry:
  enabled: false
nux:
  enabled: false

# A build uses every core, so runs take turns.
concurrency:
  runs:
    max_concurrent_runs: 1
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
  sensor:
    purge_after_days:
      skipped: 1
