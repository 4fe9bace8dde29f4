# Their tests are in tests/deploy/test_alerts.py.
groups:
  - name: wakeline
    rules:
      - alert: WakelineNoApiNode
        expr: absent(up{job="wakeline-api"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No API node answers."
          runbook: docs/monitoring.md#wakelinenoapinode

      - alert: WakelineNodeDown
        expr: up{job=~"wakeline-(api|worker|sandbox)"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          runbook: docs/monitoring.md#wakelinenodedown

      - alert: WakelineServerUnreachable
        expr: min by (server) (wakeline_server_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A node cannot reach {{ $labels.server }}."
          runbook: docs/monitoring.md#wakelineserverunreachable

      # A rebalance takes seconds, and a dead worker's session expires in ten.
      - alert: WakelineShardsUnowned
        expr: max(wakeline_cluster_shards) - sum(wakeline_shards) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} shards have no worker."
          runbook: docs/monitoring.md#wakelineshardsunowned

      - alert: WakelineActivationsStuck
        expr: wakeline_oldest_activation_seconds > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Agents on {{ $labels.instance }} wait over a minute to run."
          runbook: docs/monitoring.md#wakelineactivationsstuck

      - alert: WakelineConsumerLag
        expr: sum by (topic) (wakeline_consumer_lag_records) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Workers are {{ $value }} records behind on {{ $labels.topic }}."
          runbook: docs/monitoring.md#wakelineconsumerlag

      - alert: WakelineSlowCommits
        expr: >-
          histogram_quantile(0.99, sum by (le) (rate(wakeline_commit_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of commits take more than 250 ms."
          runbook: docs/monitoring.md#wakelineslowcommits

      # One crash makes one burst, which is over before this fires.
      - alert: WakelineRunsChangeHands
        expr: sum(rate(wakeline_takeovers_total[5m]) + rate(wakeline_fenced_writes_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Workers keep taking over each other's runs."
          runbook: docs/monitoring.md#wakelinerunschangehands

      - alert: WakelineTaskErrors
        expr: sum by (task) (increase(wakeline_task_errors_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.task }} task met an unexpected error."
          runbook: docs/monitoring.md#wakelinetaskerrors

      - alert: WakelineDeadLetters
        expr: sum by (code) (increase(wakeline_dead_letters_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Inbox records were not delivered, for {{ $labels.code }}."
          runbook: docs/monitoring.md#wakelinedeadletters

      - alert: WakelineTurnsFailing
        expr: >-
          sum by (type) (rate(wakeline_turns_total{status="failed"}[5m]))
          / sum by (type) (rate(wakeline_turns_total[5m])) > 0.1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Over 10% of the turns of {{ $labels.type }} fail."
          runbook: docs/monitoring.md#wakelineturnsfailing

      - alert: WakelineModelFailing
        expr: >-
          sum by (model) (rate(wakeline_model_failures_total[5m]))
          / sum by (model) (rate(wakeline_model_seconds_count[5m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 20% of the calls to {{ $labels.model }} fail."
          runbook: docs/monitoring.md#wakelinemodelfailing

      - alert: WakelineSlowFirstToken
        expr: >-
          histogram_quantile(0.95, sum by (le) (rate(wakeline_first_token_seconds_bucket[5m]))) > 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of messages wait more than 10 seconds for a first token."
          runbook: docs/monitoring.md#wakelineslowfirsttoken
