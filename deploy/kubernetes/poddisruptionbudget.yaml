apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ams-consumer
spec:
  maxUnavailable: 1
  # Every pod is unready while Phoenix is down. Without this, an outage would also block node drains.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: ams-consumer
