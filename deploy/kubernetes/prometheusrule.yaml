# Generated from deploy/prometheus/alerts.yaml by `make deploy/kubernetes/prometheusrule.yaml`.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: ams-consumer
spec:
  groups:
    - name: ams-consumer
      rules:
        - alert: AmsConsumerDown
          expr: absent(up{job="ams-consumer"} == 1)
          for: 2m
          labels:
            severity: critical
          annotations:
            summary: No replica is up.
            runbook_url: docs/runbook.md#amsconsumerdown
        - alert: AmsConsumerLagging
          expr: max by (job, topic) (ams_consumer_lag_seconds) > 60
          for: 1m
          labels:
            severity: warning
          annotations:
            summary: '{{ $labels.topic }} is {{ $value | humanizeDuration }} behind. Rollups miss rows that are 90 s late.'
            runbook_url: docs/runbook.md#amsconsumerlagging
        - alert: AmsConsumerStuck
          expr: |
            max by (job, topic, partition) (ams_consumer_lag_seconds)
              - max by (job, topic, partition) (ams_consumer_lag_seconds offset 5m) > 270
            and
            max by (job, topic, partition) (ams_consumer_lag_messages)
              >= (max by (job, topic, partition) (ams_consumer_lag_messages offset 5m) > 0)
          for: 1m
          labels:
            severity: critical
          annotations:
            summary: 'Partition {{ $labels.partition }} of {{ $labels.topic }} has not moved for five minutes.'
            runbook_url: docs/runbook.md#amsconsumerstuck
        - alert: AmsConsumerFailing
          expr: max by (job, component) (ams_consumer_failing) == 1
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: 'Component {{ $labels.component }} is failing.'
            runbook_url: docs/runbook.md#amsconsumerfailing
        - alert: AmsConsumerWriteErrors
          expr: sum by (job, kind) (increase(ams_consumer_write_errors_total{kind!~"too_large|rejected"}[2m])) > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: 'Phoenix commits keep failing: {{ $labels.kind }}.'
            runbook_url: docs/runbook.md#amsconsumerwriteerrors
        - alert: AmsConsumerDeadLetters
          expr: |
            sum by (job, reason) (
              (ams_consumer_dead_letters_total unless ams_consumer_dead_letters_total offset 15m)
              or increase(ams_consumer_dead_letters_total[15m])
            ) > 0
          labels:
            severity: warning
          annotations:
            summary: 'Series are going to the dead-letter topic: {{ $labels.reason }}.'
            runbook_url: docs/runbook.md#amsconsumerdeadletters
        - alert: AmsConsumerSkippedOffsets
          expr: |
            sum by (job) (
              (ams_consumer_skipped_offsets_total unless ams_consumer_skipped_offsets_total offset 15m)
              or increase(ams_consumer_skipped_offsets_total[15m])
            ) > 0
          labels:
            severity: critical
          annotations:
            summary: Kafka deleted messages before they were read.
            runbook_url: docs/runbook.md#amsconsumerskippedoffsets
        - alert: AmsConsumerExpiredRows
          expr: |
            sum by (job) (
              (ams_consumer_expired_rows_total unless ams_consumer_expired_rows_total offset 15m)
              or increase(ams_consumer_expired_rows_total[15m])
            ) > 0
          labels:
            severity: warning
          annotations:
            summary: Rows are older than the TTL when written, so no query sees them.
            runbook_url: docs/runbook.md#amsconsumerexpiredrows
        - alert: AmsConsumerNamesNearLimit
          expr: max by (job) (ams_consumer_names / ams_consumer_names_limit) > 0.8
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: 'Metric names are at {{ $value | humanizePercentage }} of --max-names.'
            runbook_url: docs/runbook.md#amsconsumernamesnearlimit
