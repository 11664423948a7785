apiVersion: 1
providers:
  - name: ams-consumer
    type: file
    options:
      path: /etc/grafana/dashboards
