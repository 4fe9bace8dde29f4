# A whole cluster on one host, with one copy of its data. docs/deploying.md has the steps.
name: wakeline

x-wakeline: &wakeline
  image: wakeline
  pull_policy: never  # it is built here; an image of that name in a registry is not this one
  volumes: ["./config:/etc/wakeline:ro"]
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [servers]

x-node: &node
  <<: *wakeline
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}
  environment: &token
    WAKELINE_SANDBOX_TOKEN: ${WAKELINE_SANDBOX_TOKEN:?Set it in .env, to 32 or more random characters}
  networks: [servers, sandbox, default]

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    volumes: ["kafka:/var/lib/kafka/data"]
    networks: [servers]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 15s
      start_period: 2m

  cassandra:
    image: cassandra:5.0
    restart: unless-stopped
    # The image has no variable for these two. With its periodic commit log, a crash loses commits.
    entrypoint:
      - sh
      - -ec
      - |
        sed -i -E '/^(commitlog_sync|paxos_variant)/d' /etc/cassandra/cassandra.yaml
        printf '\ncommitlog_sync: batch\npaxos_variant: v2\n' >> /etc/cassandra/cassandra.yaml
        exec docker-entrypoint.sh cassandra -f
    environment:
      MAX_HEAP_SIZE: 2G
      HEAP_NEWSIZE: 512M
    volumes: ["cassandra:/var/lib/cassandra"]
    networks: [servers]
    stop_grace_period: 60s
    healthcheck:
      test: [CMD, cqlsh, --execute, SELECT release_version FROM system.local]
      interval: 15s
      start_period: 3m

  migrate:
    <<: *wakeline
    build: {context: ../../.., dockerfile: infra/deploy/Dockerfile}
    command: [migrate]
    depends_on:
      kafka: {condition: service_healthy}
      cassandra: {condition: service_healthy}

  # Nodes refuse to start until there is a key: docker compose run --rm cli keys create --admin
  cli:
    <<: *wakeline
    profiles: [cli]
    command: [--help]
    logging: {driver: none}  # it prints keys
    depends_on:
      migrate: {condition: service_completed_successfully}

  api:
    <<: *node
    command: [api, --host, 0.0.0.0, --port, "8700"]
    ports: ["127.0.0.1:8700:8700"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8700/readyz')"]
      interval: 10s
      start_period: 1m

  worker:
    <<: *node
    command: [worker, --host, 0.0.0.0, --port, "8701"]
    env_file: [{path: worker.env, required: false}]  # the secrets of models and tools
    deploy: {replicas: 2}
    stop_grace_period: 930s  # fleet.drain_timeout, and 30 more
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8701/readyz')"]
      interval: 10s
      start_period: 1m

  sandbox:
    <<: *wakeline
    restart: unless-stopped
    command: [sandbox, --host, 0.0.0.0, --port, "8710", --data, /var/lib/wakeline]
    environment: *token
    volumes: ["./config:/etc/wakeline:ro", "sandbox:/var/lib/wakeline"]
    # Bubblewrap makes a user namespace, and mounts a /proc in it. Docker's defaults forbid both.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    # A template may give its commands the network, so Kafka and Cassandra must not be on it.
    networks: [sandbox]

  prometheus:
    image: prom/prometheus:v2.53.0
    restart: unless-stopped
    volumes: ["../prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]
    networks: [default, sandbox]

  grafana:
    image: grafana/grafana:11.6.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Set it in .env, to a long random string}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/agents.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

networks:
  servers: {internal: true}  # Kafka and Cassandra ask for no password, so only nodes reach them
  sandbox: {}

volumes:
  kafka: {}
  cassandra: {}
  sandbox: {}
  prometheus: {}
  grafana: {}
