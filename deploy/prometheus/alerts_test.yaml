# Run with `promtool test rules`.
rule_files: [alerts.yaml]
evaluation_interval: 30s

tests:
  - name: one replica is enough, and none is not
    interval: 1m
    input_series:
      - series: 'up{job="ams-consumer", instance="a"}'
        values: 0x20
      - series: 'up{job="ams-consumer", instance="b"}'
        values: 1x5 0x14
    alert_rule_test:
      - {eval_time: 5m, alertname: AmsConsumerDown, exp_alerts: []}
      - {eval_time: 7m, alertname: AmsConsumerDown, exp_alerts: []}
      - eval_time: 9m
        alertname: AmsConsumerDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: 'No replica is up.'
              runbook_url: docs/runbook.md#amsconsumerdown

  - name: no target at all
    interval: 1m
    input_series:
      - series: 'up{job="other"}'
        values: 1x5
    alert_rule_test:
      - eval_time: 3m
        alertname: AmsConsumerDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: 'No replica is up.'
              runbook_url: docs/runbook.md#amsconsumerdown

  - name: lag alerts before the rollup window, and is not added up over replicas
    interval: 1m
    input_series:
      - series: 'ams_consumer_lag_seconds{topic="t", partition="0", instance="a"}'
        values: 40x4 75x5
      - series: 'ams_consumer_lag_seconds{topic="t", partition="0", instance="b"}'
        values: 40x4 75x5
    alert_rule_test:
      - {eval_time: 4m, alertname: AmsConsumerLagging, exp_alerts: []}
      - {eval_time: 5m, alertname: AmsConsumerLagging, exp_alerts: []}
      - eval_time: 7m
        alertname: AmsConsumerLagging
        exp_alerts:
          - exp_labels: {severity: warning, topic: t}
            exp_annotations:
              summary: 't is 1m 15s behind.'
              runbook_url: docs/runbook.md#amsconsumerlagging

  - name: only partition 0 is stuck, while 1 is slow, 2 drains a burst and 3 is idle
    interval: 1m
    input_series:
      - series: 'ams_consumer_lag_seconds{topic="t", partition="0"}'
        values: 0+60x10
      - series: 'ams_consumer_lag_messages{topic="t", partition="0"}'
        values: 1+10x10
      - series: 'ams_consumer_lag_seconds{topic="t", partition="1"}'
        values: 0+30x10
      - series: 'ams_consumer_lag_messages{topic="t", partition="1"}'
        values: 1+10x10
      - series: 'ams_consumer_lag_seconds{topic="t", partition="2"}'
        values: 0+60x10
      - series: 'ams_consumer_lag_messages{topic="t", partition="2"}'
        values: 9000-100x10
      - series: 'ams_consumer_lag_seconds{topic="t", partition="3"}'
        values: 0x10
      - series: 'ams_consumer_lag_messages{topic="t", partition="3"}'
        values: 0x10
    alert_rule_test:
      - {eval_time: 4m, alertname: AmsConsumerStuck, exp_alerts: []}
      - eval_time: 7m
        alertname: AmsConsumerStuck
        exp_alerts:
          - exp_labels: {severity: critical, topic: t, partition: "0"}
            exp_annotations:
              summary: 'Partition 0 of t has not moved for five minutes.'
              runbook_url: docs/runbook.md#amsconsumerstuck

  - name: a lasting failure alerts, and a short one does not
    interval: 1m
    input_series:
      - series: 'ams_consumer_failing{component="collector"}'
        values: 1x10
      - series: 'ams_consumer_failing{component="phoenix"}'
        values: 0x3 1 1 1 0x3
    alert_rule_test:
      - {eval_time: 4m, alertname: AmsConsumerFailing, exp_alerts: []}
      - eval_time: 6m
        alertname: AmsConsumerFailing
        exp_alerts:
          - exp_labels: {severity: warning, component: collector}
            exp_annotations:
              summary: 'Component collector is failing.'
              runbook_url: docs/runbook.md#amsconsumerfailing

  - name: lasting write errors alert, unless the data is at fault
    interval: 1m
    input_series:
      - series: 'ams_consumer_write_errors_total{kind="unavailable"}'
        values: 0+5x10
      - series: 'ams_consumer_write_errors_total{kind="unconfirmed"}'
        values: 0x4 3x5
      - series: 'ams_consumer_write_errors_total{kind="rejected"}'
        values: 0+5x10
    alert_rule_test:
      - {eval_time: 4m, alertname: AmsConsumerWriteErrors, exp_alerts: []}
      - eval_time: 7m
        alertname: AmsConsumerWriteErrors
        exp_alerts:
          - exp_labels: {severity: warning, kind: unavailable}
            exp_annotations:
              summary: 'Phoenix commits keep failing: unavailable.'
              runbook_url: docs/runbook.md#amsconsumerwriteerrors

  - name: one dead letter alerts for a quarter of an hour
    interval: 1m
    input_series:
      - series: 'ams_consumer_dead_letters_total{reason="bad_value"}'
        values: 0x19 1x30
      - series: 'ams_consumer_dead_letters_total{reason="malformed"}'
        values: 0x50
    alert_rule_test:
      - {eval_time: 19m, alertname: AmsConsumerDeadLetters, exp_alerts: []}
      - eval_time: 21m
        alertname: AmsConsumerDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, reason: bad_value}
            exp_annotations:
              summary: 'Series are going to the dead-letter topic: bad_value.'
              runbook_url: docs/runbook.md#amsconsumerdeadletters
      - {eval_time: 40m, alertname: AmsConsumerDeadLetters, exp_alerts: []}

  - name: skipped offsets alert before the first scrape, and after it
    interval: 1m
    input_series:
      - series: 'ams_consumer_skipped_offsets_total'
        values: 500x29 600x5
    alert_rule_test:
      - eval_time: 1m
        alertname: AmsConsumerSkippedOffsets
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: 'Kafka deleted messages before they were read.'
              runbook_url: docs/runbook.md#amsconsumerskippedoffsets
      - {eval_time: 25m, alertname: AmsConsumerSkippedOffsets, exp_alerts: []}
      - eval_time: 31m
        alertname: AmsConsumerSkippedOffsets
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: 'Kafka deleted messages before they were read.'
              runbook_url: docs/runbook.md#amsconsumerskippedoffsets

  - name: expired rows alert before the first scrape, and after it
    interval: 1m
    input_series:
      - series: 'ams_consumer_expired_rows_total'
        values: 500x29 600x5
    alert_rule_test:
      - eval_time: 1m
        alertname: AmsConsumerExpiredRows
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 'Rows are older than the TTL when written, so no query sees them.'
              runbook_url: docs/runbook.md#amsconsumerexpiredrows
      - {eval_time: 25m, alertname: AmsConsumerExpiredRows, exp_alerts: []}
      - eval_time: 31m
        alertname: AmsConsumerExpiredRows
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 'Rows are older than the TTL when written, so no query sees them.'
              runbook_url: docs/runbook.md#amsconsumerexpiredrows

  - name: names alert past four fifths of the limit
    interval: 1m
    input_series:
      - series: 'ams_consumer_names'
        values: 700x9 900x10
      - series: 'ams_consumer_names_limit'
        values: 1000x20
    alert_rule_test:
      - {eval_time: 9m, alertname: AmsConsumerNamesNearLimit, exp_alerts: []}
      - eval_time: 16m
        alertname: AmsConsumerNamesNearLimit
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 'Metric names are at 90% of --max-names.'
              runbook_url: docs/runbook.md#amsconsumernamesnearlimit

  - name: the names of one app alert past four fifths of its limit, if it has one
    interval: 1m
    input_series:
      - series: 'ams_consumer_largest_app_names{job="limited"}'
        values: 70x9 90x10
      - series: 'ams_consumer_names_per_app_limit{job="limited"}'
        values: 100x20
      - series: 'ams_consumer_largest_app_names{job="unlimited"}'
        values: 5000x20
      - series: 'ams_consumer_names_per_app_limit{job="unlimited"}'
        values: 0x20
    alert_rule_test:
      - {eval_time: 9m, alertname: AmsConsumerAppNamesNearLimit, exp_alerts: []}
      - eval_time: 16m
        alertname: AmsConsumerAppNamesNearLimit
        exp_alerts:
          - exp_labels: {severity: warning, job: limited}
            exp_annotations:
              summary: 'The names of one app are at 90% of --max-names-per-app.'
              runbook_url: docs/runbook.md#amsconsumerappnamesnearlimit

  - name: future rows alert for a quarter of an hour
    interval: 1m
    input_series:
      - series: 'ams_consumer_future_rows_total'
        values: 0x4 1x30
    alert_rule_test:
      - {eval_time: 4m, alertname: AmsConsumerFutureRows, exp_alerts: []}
      - eval_time: 6m
        alertname: AmsConsumerFutureRows
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 'Rows are dated in the future, so they outlast the TTL.'
              runbook_url: docs/runbook.md#amsconsumerfuturerows
      - {eval_time: 25m, alertname: AmsConsumerFutureRows, exp_alerts: []}

  - name: lasting late rows alert, unless a backlog or one burst explains them
    interval: 1m
    input_series:
      - series: 'ams_consumer_late_rows_total{job="clock"}'
        values: 0+10x40
      - series: 'ams_consumer_lag_seconds{job="clock", partition="0"}'
        values: 1x40
      - series: 'ams_consumer_late_rows_total{job="backlog"}'
        values: 0+10x40
      - series: 'ams_consumer_lag_seconds{job="backlog", partition="0"}'
        values: 600x40
      - series: 'ams_consumer_late_rows_total{job="burst"}'
        values: 0+10x9 90x30
    alert_rule_test:
      - {eval_time: 29m, alertname: AmsConsumerLateRows, exp_alerts: []}
      - eval_time: 35m
        alertname: AmsConsumerLateRows
        exp_alerts:
          - exp_labels: {severity: warning, job: clock}
            exp_annotations:
              summary: 'Rows keep coming late with no backlog, so a producer is slow or its clock is behind.'
              runbook_url: docs/runbook.md#amsconsumerlaterows

  - name: a repair that fails on the leader alone gives one alert, its own
    interval: 1m
    input_series:
      - series: 'ams_consumer_failing{component="rollups", instance="a"}'
        values: 1x10
      - series: 'ams_consumer_failing{component="rollups", instance="b"}'
        values: 0x10
    alert_rule_test:
      - {eval_time: 4m, alertname: AmsConsumerRollupsFailing, exp_alerts: []}
      - {eval_time: 6m, alertname: AmsConsumerFailing, exp_alerts: []}
      - eval_time: 6m
        alertname: AmsConsumerRollupsFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 'Rollups cannot be repaired. Consuming goes on.'
              runbook_url: docs/runbook.md#amsconsumerrollupsfailing

  - name: two replicas report one old window, and a pause of an hour does not alert
    interval: 1m
    input_series:
      - series: 'ams_consumer_rollup_oldest_pending_seconds{job="behind", instance="a"}'
        values: 0+60x80
      - series: 'ams_consumer_rollup_oldest_pending_seconds{job="behind", instance="b"}'
        values: 0+60x80
      - series: 'ams_consumer_rollup_oldest_pending_seconds{job="paused"}'
        values: 0+60x62 0x17
    alert_rule_test:
      - {eval_time: 62m, alertname: AmsConsumerRollupsBehind, exp_alerts: []}
      - eval_time: 75m
        alertname: AmsConsumerRollupsBehind
        exp_alerts:
          - exp_labels: {severity: warning, job: behind}
            exp_annotations:
              summary: 'A rollup window has awaited repair for 1h 15m 0s.'
              runbook_url: docs/runbook.md#amsconsumerrollupsbehind

  - name: expired windows alert, even before the first scrape, and repaired ones do not
    interval: 1m
    input_series:
      - series: 'ams_consumer_rollup_windows_total{tier="host_minute", outcome="expired"}'
        values: 3x50
      - series: 'ams_consumer_rollup_windows_total{tier="cluster_second", outcome="expired"}'
        values: 0x24 2x25
      - series: 'ams_consumer_rollup_windows_total{tier="host_hourly", outcome="repaired"}'
        values: 0+1x50
    alert_rule_test:
      - eval_time: 1m
        alertname: AmsConsumerRollupsExpired
        exp_alerts:
          - exp_labels: {severity: warning, tier: host_minute}
            exp_annotations:
              summary: 'Windows of host_minute stay unrepaired, because their source has expired.'
              runbook_url: docs/runbook.md#amsconsumerrollupsexpired
      - {eval_time: 20m, alertname: AmsConsumerRollupsExpired, exp_alerts: []}
      - eval_time: 26m
        alertname: AmsConsumerRollupsExpired
        exp_alerts:
          - exp_labels: {severity: warning, tier: cluster_second}
            exp_annotations:
              summary: 'Windows of cluster_second stay unrepaired, because their source has expired.'
              runbook_url: docs/runbook.md#amsconsumerrollupsexpired
      - {eval_time: 45m, alertname: AmsConsumerRollupsExpired, exp_alerts: []}

  - name: an installation with no gateway gets no alert for it
    interval: 1m
    input_series:
      - series: 'up{job="ams-consumer"}'
        values: 1x10
      - series: 'ams_consumer_failing{job="ams-consumer", component="kafka"}'
        values: 1x10
    alert_rule_test:
      - {eval_time: 9m, alertname: AmsConsumerGatewayDown, exp_alerts: []}
      - {eval_time: 9m, alertname: AmsConsumerGatewayFailing, exp_alerts: []}

  - name: a gateway does not pass for a replica
    interval: 1m
    input_series:
      - series: 'up{job="ams-consumer-gateway"}'
        values: 1x10
      - series: 'ams_consumer_failing{job="ams-consumer-gateway", component="kafka"}'
        values: 1x10
    alert_rule_test:
      - eval_time: 3m
        alertname: AmsConsumerDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: 'No replica is up.'
              runbook_url: docs/runbook.md#amsconsumerdown
      - {eval_time: 6m, alertname: AmsConsumerFailing, exp_alerts: []}
      - {eval_time: 4m, alertname: AmsConsumerGatewayFailing, exp_alerts: []}
      - eval_time: 6m
        alertname: AmsConsumerGatewayFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: ams-consumer-gateway, component: kafka}
            exp_annotations:
              summary: 'Component kafka of a gateway is failing.'
              runbook_url: docs/runbook.md#amsconsumergatewayfailing

  - name: one gateway of two is down
    interval: 1m
    input_series:
      - series: 'up{job="ams-consumer-gateway", instance="a"}'
        values: 1x10
      - series: 'up{job="ams-consumer-gateway", instance="b"}'
        values: 1x4 0x5
    alert_rule_test:
      - {eval_time: 5m, alertname: AmsConsumerGatewayDown, exp_alerts: []}
      - eval_time: 7m
        alertname: AmsConsumerGatewayDown
        exp_alerts:
          - exp_labels: {severity: critical, job: ams-consumer-gateway, instance: b}
            exp_annotations:
              summary: 'Gateway b is down. What is posted to it is lost.'
              runbook_url: docs/runbook.md#amsconsumergatewaydown

  - name: a gateway that is replaced does not alert, and the last one to vanish does
    interval: 1m
    input_series:
      - series: 'up{job="ams-consumer-gateway", instance="a"}'
        values: 1x4 stale
      - series: 'up{job="ams-consumer-gateway", instance="b"}'
        values: _x4 1x5 stale
    alert_rule_test:
      - {eval_time: 8m, alertname: AmsConsumerGatewayDown, exp_alerts: []}
      - eval_time: 12m
        alertname: AmsConsumerGatewayDown
        exp_alerts:
          - exp_labels: {severity: critical, job: ams-consumer-gateway}
            exp_annotations:
              summary: 'Gateway service is down. What is posted to it is lost.'
              runbook_url: docs/runbook.md#amsconsumergatewaydown
      - {eval_time: 75m, alertname: AmsConsumerGatewayDown, exp_alerts: []}

  - name: forwarded writes alert while they last, and reads and a single write do not
    interval: 1m
    input_series:
      - series: 'ams_consumer_gateway_requests_total{route="passthrough", outcome="forwarded"}'
        values: 0+9x30
      - series: 'ams_consumer_gateway_requests_total{route="metrics", outcome="forwarded"}'
        values: 0 0 1x8 2+5x8 42x10
    alert_rule_test:
      - {eval_time: 4m, alertname: AmsConsumerGatewayForwarding, exp_alerts: []}
      - {eval_time: 6m, alertname: AmsConsumerGatewayForwarding, exp_alerts: []}
      - {eval_time: 9m, alertname: AmsConsumerGatewayForwarding, exp_alerts: []}
      - eval_time: 16m
        alertname: AmsConsumerGatewayForwarding
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 'Writes are going to a collector, because Kafka does not take them.'
              runbook_url: docs/runbook.md#amsconsumergatewayforwarding
      - {eval_time: 23m, alertname: AmsConsumerGatewayForwarding, exp_alerts: []}

  - name: failed requests alert before the first scrape, and after it
    interval: 1m
    input_series:
      - series: 'ams_consumer_gateway_requests_total{route="metrics", outcome="failed"}'
        values: 3x14 4x15
      - series: 'ams_consumer_gateway_requests_total{route="passthrough", outcome="failed"}'
        values: 0x30
      - series: 'ams_consumer_gateway_requests_total{route="metrics", outcome="published"}'
        values: 0+9x30
    alert_rule_test:
      - eval_time: 1m
        alertname: AmsConsumerGatewayErrors
        exp_alerts:
          - exp_labels: {severity: critical, route: metrics}
            exp_annotations:
              summary: 'A gateway is answering 503 on route metrics.'
              runbook_url: docs/runbook.md#amsconsumergatewayerrors
      - {eval_time: 12m, alertname: AmsConsumerGatewayErrors, exp_alerts: []}
      - eval_time: 16m
        alertname: AmsConsumerGatewayErrors
        exp_alerts:
          - exp_labels: {severity: critical, route: metrics}
            exp_annotations:
              summary: 'A gateway is answering 503 on route metrics.'
              runbook_url: docs/runbook.md#amsconsumergatewayerrors
      - {eval_time: 16m, alertname: AmsConsumerGatewayRefusals, exp_alerts: []}
      - {eval_time: 25m, alertname: AmsConsumerGatewayErrors, exp_alerts: []}

  - name: a refused request is not a failure of the gateway
    interval: 1m
    input_series:
      - series: 'ams_consumer_gateway_requests_total{route="metrics", outcome="refused"}'
        values: 0x9 1x10
    alert_rule_test:
      - {eval_time: 9m, alertname: AmsConsumerGatewayRefusals, exp_alerts: []}
      - eval_time: 11m
        alertname: AmsConsumerGatewayRefusals
        exp_alerts:
          - exp_labels: {severity: warning, route: metrics}
            exp_annotations:
              summary: 'A gateway is refusing requests on route metrics.'
              runbook_url: docs/runbook.md#amsconsumergatewayrefusals
      - {eval_time: 11m, alertname: AmsConsumerGatewayErrors, exp_alerts: []}
