apiVersion: 1
providers:
  - name: wakeline
    folder: Wakeline
    type: file
    options:
      path: /etc/grafana/dashboards
