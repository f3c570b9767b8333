# The whole stack on one machine; see docs/operations.md. Kafka and Cassandra have no logins, and
# so publish no port.
name: crawlsight

x-crawlsight: &crawlsight
  build: {context: .., dockerfile: deploy/Dockerfile}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: [{path: logins.env, required: false}]
  volumes:
    - &configuration ./crawlsight.toml:/srv/crawlsight/crawlsight.toml:ro

x-logging: &logging
  driver: local

x-service: &service
  <<: *crawlsight
  restart: unless-stopped
  logging: *logging
  # Longer than a fetch's `timeout`, so that in-flight requests can finish.
  stop_grace_period: 2m
  depends_on:
    apply: {condition: service_completed_successfully}
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import http.client as h; c = h.HTTPConnection("127.0.0.1", 9100);
        c.request("GET", "/readyz"); raise SystemExit(c.getresponse().status != 200)
    interval: 15s
    timeout: 5s
    start_period: 1m

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    logging: *logging
    stop_grace_period: 1m
    # Setting any of these disables all of the image's default settings.
    environment:
      CLUSTER_ID: Y3Jhd2xzaWdodC1zdGFjaw
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # At its default of three, no consumer group can form on one broker.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 20s
      timeout: 20s
      start_period: 2m

  cassandra:
    image: cassandra:5.0.9
    restart: unless-stopped
    logging: *logging
    stop_grace_period: 1m
    # With no replica to fall back on, a write must be on disk before it is acknowledged. The image
    # has no variable for that, and Cassandra rejects `batch` with commitlog_sync_period.
    entrypoint:
      - bash
      - -ec
      - |
        sed -i '/^commitlog_sync/d' "$$CASSANDRA_CONF/cassandra.yaml"
        printf '\ncommitlog_sync: batch\n' >> "$$CASSANDRA_CONF/cassandra.yaml"
        exec docker-entrypoint.sh cassandra -f
    environment:
      CASSANDRA_CLUSTER_NAME: crawlsight
      MAX_HEAP_SIZE: 2G
      HEAP_NEWSIZE: 400M
    volumes: ["cassandra:/var/lib/cassandra"]
    healthcheck:
      # This port opens last.
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/9042"]
      interval: 10s
      start_period: 3m

  apply:
    <<: *crawlsight
    command: [apply]
    depends_on:
      kafka: {condition: service_healthy}
      cassandra: {condition: service_healthy}

  frontier:
    <<: *service
    command: [run, frontier, --metrics, "0.0.0.0:9100"]

  fetcher:
    <<: *service
    command: [run, fetcher, --metrics, "0.0.0.0:9100"]

  indexer:
    <<: *service
    command: [run, indexer, --metrics, "0.0.0.0:9100"]

  reporter:
    <<: *service
    command: [run, reporter, --metrics, "0.0.0.0:9100", --listen, "0.0.0.0:8080"]
    environment:
      CRAWLSIGHT_OPERATOR_TOKEN: ${CRAWLSIGHT_OPERATOR_TOKEN:?set it in deploy/.env}
      CRAWLSIGHT_VIEWER_TOKEN: ${CRAWLSIGHT_VIEWER_TOKEN:-}
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - *configuration
      - reporter:/srv/crawlsight/crawlsight-data

  prometheus:
    image: prom/prometheus:v3.17.0
    restart: unless-stopped
    logging: *logging
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:13.2.3
    restart: unless-stopped
    logging: *logging
    depends_on: [prometheus]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/var/lib/grafana/dashboards:ro

volumes:
  kafka:
  cassandra:
  reporter:
  prometheus:
  grafana:
