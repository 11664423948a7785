apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: ams-consumer
spec:
  # This gives job="ams-consumer", which the alerts and the ScaledObject select.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: ams-consumer
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: 15s
