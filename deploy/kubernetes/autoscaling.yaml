# Scales the fetchers by the leases that politeness allows. Queue depth would mislead: a million
# URLs on one host keep only `host_load` threads busy.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: fetcher
spec:
  scaleTargetRef: {name: fetcher}
  # One replica serves recrawls and live checks. Replicas beyond kafka.partitions would be idle.
  minReplicaCount: 1
  maxReplicaCount: 12
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        # Every change causes a rebalance, which pauses all fetchers.
        scaleUp: {stabilizationWindowSeconds: 60}
        scaleDown: {stabilizationWindowSeconds: 600}
  triggers:
    - type: prometheus
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.crawlsight.svc:9090
        query: sum(crawlsight_leases_allowed)
        # Half of --threads, as a fetcher may own up to twice its even share of the partitions.
        threshold: "1024"
        # While no frontier reports, the replica count does not change.
        ignoreNullValues: "false"
