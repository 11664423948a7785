apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: ams-consumer-gateway
spec:
  # This gives job="ams-consumer-gateway", by which the alerts tell gateways from replicas.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: ams-consumer-gateway
  podMetricsEndpoints:
    - port: http
      path: /metrics
      interval: 15s
