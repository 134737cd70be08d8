apiVersion: 1
providers:
  - name: stream-lda
    type: file
    options:
      path: /etc/grafana/dashboards
