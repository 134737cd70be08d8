global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: stream-lda
    static_configs:
      - targets: ["stream-lda:9464"]
  - job_name: stream-lda-serve
    static_configs:
      - targets: ["serve:9464"]
