global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: streamgauge
    authorization:
      credentials_file: /secrets/admin-token
    static_configs:
      - targets: ["streamgauge:8401", "streamgauge-2:8401"]
