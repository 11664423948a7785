# The scrape jobs must be named ams-consumer and ams-consumer-gateway. With no gateway, its alerts stay silent.
#
# Every replica exports the lag of a partition that nobody owns, so lag is read through max. So are the pending
# rollup windows, which every replica reads from the same table.
#
# A replica that starts on a backlog counts its losses before its first scrape, where increase() cannot see them. So a
# counter that is newer than the window counts in full.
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
          summary: '{{ $labels.topic }} is {{ $value | humanizeDuration }} behind.'
          runbook_url: docs/runbook.md#amsconsumerlagging

      # The oldest message has aged with the clock for five minutes, and the backlog has not shrunk.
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
        expr: max by (job, component) (ams_consumer_failing{job!="ams-consumer-gateway", component!="rollups"}) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Component {{ $labels.component }} is failing.'
          runbook_url: docs/runbook.md#amsconsumerfailing

      # A commit that is too large is split, and a rejected row becomes a dead letter, which has its own alert.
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

      - alert: AmsConsumerFutureRows
        expr: |
          sum by (job) (
            (ams_consumer_future_rows_total unless ams_consumer_future_rows_total offset 15m)
            or increase(ams_consumer_future_rows_total[15m])
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: Rows are dated in the future, so they outlast the TTL.
          runbook_url: docs/runbook.md#amsconsumerfuturerows

      # A backlog makes rows late too, but it has its own alert, and their rollups are repaired when it ends.
      - alert: AmsConsumerLateRows
        expr: |
          sum by (job) (increase(ams_consumer_late_rows_total[5m])) > 0
          unless
          max by (job) (max_over_time(ams_consumer_lag_seconds[5m])) > 30
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Rows keep coming late with no backlog, so a producer is slow or its clock is behind.
          runbook_url: docs/runbook.md#amsconsumerlaterows

      - alert: AmsConsumerRollupsFailing
        expr: max by (job) (ams_consumer_failing{component="rollups"}) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Rollups cannot be repaired. Consuming goes on.
          runbook_url: docs/runbook.md#amsconsumerrollupsfailing

      # A window that has been repaired many times waits up to an hour on purpose.
      - alert: AmsConsumerRollupsBehind
        expr: max by (job) (ams_consumer_rollup_oldest_pending_seconds) > 3600
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: 'A rollup window has awaited repair for {{ $value | humanizeDuration }}.'
          runbook_url: docs/runbook.md#amsconsumerrollupsbehind

      - alert: AmsConsumerRollupsExpired
        expr: |
          sum by (job, tier) (
            (ams_consumer_rollup_windows_total{outcome="expired"} unless ams_consumer_rollup_windows_total offset 15m)
            or increase(ams_consumer_rollup_windows_total{outcome="expired"}[15m])
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: 'Windows of {{ $labels.tier }} stay unrepaired, because their source has expired.'
          runbook_url: docs/runbook.md#amsconsumerrollupsexpired

      - alert: AmsConsumerNamesNearLimit
        expr: max by (job) (ams_consumer_names / ams_consumer_names_limit) > 0.8
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Metric names are at {{ $value | humanizePercentage }} of --max-names.'
          runbook_url: docs/runbook.md#amsconsumernamesnearlimit

      - alert: AmsConsumerAppNamesNearLimit
        expr: max by (job) (ams_consumer_largest_app_names / (ams_consumer_names_per_app_limit > 0)) > 0.8
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'The names of one app are at {{ $value | humanizePercentage }} of --max-names-per-app.'
          runbook_url: docs/runbook.md#amsconsumerappnamesnearlimit

      # Producers keep to one gateway, so each one counts. Service discovery drops a target that has gone, so the
      # second half looks for a job that had targets in the last hour and has none now.
      - alert: AmsConsumerGatewayDown
        expr: |
          up{job="ams-consumer-gateway"} == 0
          or
          (count by (job) (count_over_time(up{job="ams-consumer-gateway"}[1h])) unless on (job) up)
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: 'Gateway {{ or $labels.instance "service" }} is down. What is posted to it is lost.'
          runbook_url: docs/runbook.md#amsconsumergatewaydown

      # A sink posts about every 70 s, so the window always holds a write. One slow moment of Kafka does not alert.
      - alert: AmsConsumerGatewayForwarding
        expr: sum by (job) (increase(ams_consumer_gateway_requests_total{route="metrics", outcome="forwarded"}[2m])) > 0
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: 'Writes are going to a collector, because Kafka does not take them.'
          runbook_url: docs/runbook.md#amsconsumergatewayforwarding

      - alert: AmsConsumerGatewayErrors
        expr: |
          sum by (job, route) (
            (ams_consumer_gateway_requests_total{outcome="failed"} unless ams_consumer_gateway_requests_total offset 5m)
            or increase(ams_consumer_gateway_requests_total{outcome="failed"}[5m])
          ) > 0
        labels:
          severity: critical
        annotations:
          summary: 'A gateway is answering 503 on route {{ $labels.route }}.'
          runbook_url: docs/runbook.md#amsconsumergatewayerrors

      - alert: AmsConsumerGatewayRefusals
        expr: |
          sum by (job, route) (
            (ams_consumer_gateway_requests_total{outcome="refused"} unless ams_consumer_gateway_requests_total offset 5m)
            or increase(ams_consumer_gateway_requests_total{outcome="refused"}[5m])
          ) > 0
        labels:
          severity: warning
        annotations:
          summary: 'A gateway is refusing requests on route {{ $labels.route }}.'
          runbook_url: docs/runbook.md#amsconsumergatewayrefusals

      - alert: AmsConsumerGatewayFailing
        expr: max by (job, component) (ams_consumer_failing{job="ams-consumer-gateway"}) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: 'Component {{ $labels.component }} of a gateway is failing.'
          runbook_url: docs/runbook.md#amsconsumergatewayfailing
