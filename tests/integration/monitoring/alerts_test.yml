# For `promtool test rules`. Each alert is inactive after 30 minutes, and fires after 60.
rule_files: [../../../deploy/prometheus/alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'crawlsight_connected{service="frontier"}', values: 1x60}
      - {series: 'crawlsight_connected{service="indexer"}', values: 1x60}
      - {series: 'crawlsight_connected{service="reporter"}', values: 1x60}
      - {series: 'crawlsight_connected{service="fetcher"}', values: 1x30 stale}
    alert_rule_test:
      - {alertname: CrawlsightServiceMissing, eval_time: 30m, exp_alerts: []}
      - alertname: CrawlsightServiceMissing
        eval_time: 60m
        exp_alerts:
          - exp_labels: {service: fetcher, severity: critical}
            exp_annotations:
              summary: No fetcher is running, or none can be scraped.
              runbook: docs/monitoring.md#crawlsightservicemissing

  - interval: 1m
    input_series:
      - {series: 'crawlsight_connected{service="frontier"}', values: 1x60}
      - {series: 'crawlsight_connected{service="indexer"}', values: 1x28 0x31}
    alert_rule_test:
      - {alertname: CrawlsightBackendUnreachable, eval_time: 30m, exp_alerts: []}
      - alertname: CrawlsightBackendUnreachable
        eval_time: 60m
        exp_alerts:
          - exp_labels: {service: indexer, severity: critical}
            exp_annotations:
              summary: One indexer process cannot use the bus or the store.
              runbook: docs/monitoring.md#crawlsightbackendunreachable

  - interval: 1m
    input_series:
      - {series: 'crawlsight_heartbeat_timestamp_seconds{service="frontier"}', values: 0+60x30 1800x29}
    alert_rule_test:
      - {alertname: CrawlsightServiceStalled, eval_time: 30m, exp_alerts: []}
      - alertname: CrawlsightServiceStalled
        eval_time: 60m
        exp_alerts:
          - exp_labels: {service: frontier, severity: warning}
            exp_annotations:
              summary: One frontier process makes no progress.
              runbook: docs/monitoring.md#crawlsightservicestalled

  - interval: 1m
    input_series:
      - {series: 'crawlsight_process_starts_total{service="indexer"}', values: 2x20 3x19 3+1x19}
    alert_rule_test:
      - {alertname: CrawlsightWorkerRestarting, eval_time: 30m, exp_alerts: []}
      - alertname: CrawlsightWorkerRestarting
        eval_time: 60m
        exp_alerts:
          - exp_labels: {service: indexer, severity: warning}
            exp_annotations:
              summary: The indexer restarts repeatedly.
              runbook: docs/monitoring.md#crawlsightworkerrestarting

  - interval: 1m
    input_series:
      - {series: 'crawlsight_leases_out', values: 4x60}
      - {series: 'crawlsight_fetches_total{outcome="ok"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: CrawlsightCrawlStalled, eval_time: 30m, exp_alerts: []}
      - alertname: CrawlsightCrawlStalled
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Leases are in flight, but no URL is fetched.
              runbook: docs/monitoring.md#crawlsightcrawlstalled

  - interval: 1m
    input_series:
      - {series: 'crawlsight_leases_ended_total{outcome="on_time"}', values: 0+100x60}
      - {series: 'crawlsight_leases_ended_total{outcome="expired"}', values: 0+1x30 30+20x29}
    alert_rule_test:
      - {alertname: CrawlsightLeasesExpiring, eval_time: 30m, exp_alerts: []}
      - alertname: CrawlsightLeasesExpiring
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 5% of leases are late or expire.
              runbook: docs/monitoring.md#crawlsightleasesexpiring

  - interval: 1m
    input_series:
      - {series: 'crawlsight_fetches_total{outcome="ok"}', values: 0+100x60}
      - {series: 'crawlsight_fetches_total{outcome="not_found"}', values: 0+100x60}
      - {series: 'crawlsight_fetches_total{outcome="timeout"}', values: 0x30 0+200x29}
    alert_rule_test:
      - {alertname: CrawlsightFetchesFailing, eval_time: 30m, exp_alerts: []}
      - alertname: CrawlsightFetchesFailing
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over 25% of fetches fail.
              runbook: docs/monitoring.md#crawlsightfetchesfailing

  - interval: 1m
    input_series:
      - {series: 'crawlsight_consumer_lag{group="reporter"}', values: 10x20 5000x39}
    alert_rule_test:
      - {alertname: CrawlsightConsumerLagging, eval_time: 30m, exp_alerts: []}
      - alertname: CrawlsightConsumerLagging
        eval_time: 60m
        exp_alerts:
          - exp_labels: {group: reporter, severity: warning}
            exp_annotations:
              summary: The reporter group is over 1,000 events behind.
              runbook: docs/monitoring.md#crawlsightconsumerlagging

  - interval: 1m
    input_series:
      - {series: 'crawlsight_store_duration_seconds_bucket{le="1.0"}', values: 0+100x30 3000+50x29}
      - {series: 'crawlsight_store_duration_seconds_bucket{le="2.5"}', values: 0+100x60}
      - {series: 'crawlsight_store_duration_seconds_bucket{le="+Inf"}', values: 0+100x60}
    alert_rule_test:
      - {alertname: CrawlsightStoreSlow, eval_time: 30m, exp_alerts: []}
      - alertname: CrawlsightStoreSlow
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The 95th percentile of store latency is over 1 s.
              runbook: docs/monitoring.md#crawlsightstoreslow

  - interval: 1m
    input_series:
      - {series: 'crawlsight_dead_letters', values: 0x30 2x29}
    alert_rule_test:
      - {alertname: CrawlsightDeadLetters, eval_time: 30m, exp_alerts: []}
      - alertname: CrawlsightDeadLetters
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Events could not be decoded or applied, and are dead letters.
              runbook: docs/monitoring.md#crawlsightdeadletters

  - interval: 1m
    input_series:
      - {series: 'crawlsight_held_removals{state="checking"}', values: 12x60}
      - {series: 'crawlsight_held_removals{state="needs_confirmation"}', values: 0x30 40x29}
    alert_rule_test:
      - {alertname: CrawlsightRemovalsHeld, eval_time: 30m, exp_alerts: []}
      - alertname: CrawlsightRemovalsHeld
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Most pages of a host are missing, and their removal needs an operator's confirmation.
              runbook: docs/monitoring.md#crawlsightremovalsheld

  - interval: 1m
    input_series:
      - {series: 'crawlsight_runaway_prefixes', values: 0x30 1x29}
    alert_rule_test:
      - {alertname: CrawlsightRunaway, eval_time: 30m, exp_alerts: []}
      - alertname: CrawlsightRunaway
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A URL prefix generates an unbounded number of URLs.
              runbook: docs/monitoring.md#crawlsightrunaway
