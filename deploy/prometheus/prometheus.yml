global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

# Each name resolves to every replica of its service, so new replicas are scraped too.
scrape_configs:
  - job_name: frontier
    dns_sd_configs:
      - {names: [frontier], type: A, port: 9100, refresh_interval: 15s}
  - job_name: fetcher
    dns_sd_configs:
      - {names: [fetcher], type: A, port: 9100, refresh_interval: 15s}
  - job_name: indexer
    dns_sd_configs:
      - {names: [indexer], type: A, port: 9100, refresh_interval: 15s}
  - job_name: reporter
    dns_sd_configs:
      - {names: [reporter], type: A, port: 9100, refresh_interval: 15s}
