# Needs Kafka, Cassandra, KEDA and the secret `crawlsight-tokens`; see docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: crawlsight
resources:
  - apply.yaml
  - frontier.yaml
  - fetcher.yaml
  - autoscaling.yaml
  - indexer.yaml
  - reporter.yaml
  - prometheus.yaml
  - ../prometheus
configMapGenerator:
  - name: crawlsight
    files: [crawlsight.toml]
images:
  # The repository to which you pushed the image.
  - {name: crawlsight, newName: crawlsight, newTag: 0.1.0}
