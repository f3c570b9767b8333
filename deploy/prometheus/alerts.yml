groups:
  - name: crawlsight
    rules:
      - alert: CrawlsightServiceMissing
        expr: >-
          absent(crawlsight_connected{service="frontier"})
          or absent(crawlsight_connected{service="fetcher"})
          or absent(crawlsight_connected{service="indexer"})
          or absent(crawlsight_connected{service="reporter"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.service }} is running, or none can be scraped."
          runbook: docs/monitoring.md#crawlsightservicemissing

      - alert: CrawlsightBackendUnreachable
        expr: min by (service) (crawlsight_connected) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "One {{ $labels.service }} process cannot use the bus or the store."
          runbook: docs/monitoring.md#crawlsightbackendunreachable

      - alert: CrawlsightServiceStalled
        expr: time() - min by (service) (crawlsight_heartbeat_timestamp_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "One {{ $labels.service }} process makes no progress."
          runbook: docs/monitoring.md#crawlsightservicestalled

      - alert: CrawlsightWorkerRestarting
        expr: sum by (service) (increase(crawlsight_process_starts_total[15m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.service }} restarts repeatedly."
          runbook: docs/monitoring.md#crawlsightworkerrestarting

      - alert: CrawlsightCrawlStalled
        expr: >-
          sum(crawlsight_leases_out) > 0
          unless sum(rate(crawlsight_fetches_total[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "Leases are in flight, but no URL is fetched."
          runbook: docs/monitoring.md#crawlsightcrawlstalled

      - alert: CrawlsightLeasesExpiring
        expr: >-
          sum(rate(crawlsight_leases_ended_total{outcome!="on_time"}[5m]))
          / sum(rate(crawlsight_leases_ended_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of leases are late or expire."
          runbook: docs/monitoring.md#crawlsightleasesexpiring

      - alert: CrawlsightFetchesFailing
        expr: >-
          sum(rate(crawlsight_fetches_total{outcome=~"timeout|connection|dns|tls|http_error|throttled"}[10m]))
          / sum(rate(crawlsight_fetches_total[10m])) > 0.25
          and sum(increase(crawlsight_fetches_total[10m])) > 100
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 25% of fetches fail."
          runbook: docs/monitoring.md#crawlsightfetchesfailing

      - alert: CrawlsightConsumerLagging
        expr: max by (group) (crawlsight_consumer_lag) > 1000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.group }} group is over 1,000 events behind."
          runbook: docs/monitoring.md#crawlsightconsumerlagging

      - alert: CrawlsightStoreSlow
        expr: >-
          histogram_quantile(0.95,
          sum by (le) (rate(crawlsight_store_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The 95th percentile of store latency is over 1 s."
          runbook: docs/monitoring.md#crawlsightstoreslow

      - alert: CrawlsightDeadLetters
        expr: max(crawlsight_dead_letters) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Events could not be decoded or applied, and are dead letters."
          runbook: docs/monitoring.md#crawlsightdeadletters

      - alert: CrawlsightRemovalsHeld
        expr: max(crawlsight_held_removals{state="needs_confirmation"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Most pages of a host are missing, and their removal needs an operator's confirmation."
          runbook: docs/monitoring.md#crawlsightremovalsheld

      - alert: CrawlsightRunaway
        expr: max(crawlsight_runaway_prefixes) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A URL prefix generates an unbounded number of URLs."
          runbook: docs/monitoring.md#crawlsightrunaway
