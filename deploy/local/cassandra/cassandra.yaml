# servers.py fills in the placeholders.
cluster_name: crawlsight-local
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
num_tokens: 4
listen_address: $host
rpc_address: $host
storage_port: $peer_port
native_transport_port: $port
# Every node is a seed, so that all can start at once.
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters:
      - seeds: "$seeds"
crypto_provider:
  class_name: org.apache.cassandra.security.JREProvider
auto_snapshot: false

# With no replica to fall back on, a write must be on disk before it is acknowledged.
commitlog_sync: batch
