# One node, without TLS or logins. servers.py fills in the placeholders.
cluster.name: crawlsight-local
node.name: local
discovery.type: single-node
network.host: $host
http.port: $port
transport.port: $peer_port
path.home: $directory

# The watermarks are percentages, which a development machine often exceeds with ample free space.
cluster.routing.allocation.disk.threshold_enabled: false
