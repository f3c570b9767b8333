apiVersion: 1

providers:
  - name: Crawlsight
    folder: Crawlsight
    type: file
    allowUiUpdates: false
    options:
      path: /var/lib/grafana/dashboards
