apiVersion: v1
kind: Service
metadata:
  name: ams-consumer-gateway
spec:
  selector:
    app.kubernetes.io/name: ams-consumer-gateway
  ports:
    - {name: http, port: 6189, targetPort: http}
