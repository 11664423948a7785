apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ams-consumer-gateway
spec:
  maxUnavailable: 1
  # Every pod is unready while Kafka and the collectors are down. Without this, that would also block node drains.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: ams-consumer-gateway
