global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# The alerts and dashboards rely on these job names. Compose gives a service one address for
# each of its containers.
scrape_configs:
  - job_name: wakeline-api
    dns_sd_configs: [{names: [api], type: A, port: 8700}]
  - job_name: wakeline-worker
    dns_sd_configs: [{names: [worker], type: A, port: 8701}]
  - job_name: wakeline-sandbox
    dns_sd_configs: [{names: [sandbox], type: A, port: 8710}]
