# One machine, with everything: `docker compose up --build`. See docs/deployment.md.
# Nothing here asks for a password, so every port is published on loopback only.
services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: /opt/kafka/bin/kafka-cluster.sh cluster-id --bootstrap-server kafka:19092
      interval: 15s
      start_period: 1m

  # Kept for 35 days, as long as the vectors, so that Redis can be refilled from it.
  create-topic:
    image: apache/kafka:4.4.0
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --create --if-not-exists
      --topic articles --partitions 4 --config retention.ms=3024000000
    depends_on:
      kafka: { condition: service_healthy }

  # Profiles are rebuilt from it, as far back as Redis has the articles.
  create-reads-topic:
    image: apache/kafka:4.4.0
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --create --if-not-exists
      --topic reads --partitions 4 --config retention.ms=3024000000
    depends_on:
      kafka: { condition: service_healthy }

  redis:
    image: redis:7.4
    restart: unless-stopped
    command: redis-server --appendonly yes --maxmemory-policy noeviction
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: redis-cli ping | grep PONG
      interval: 5s

  stream-lda:
    build: { context: ., dockerfile: deploy/Dockerfile }
    restart: unless-stopped
    stop_grace_period: 20s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ports: ["127.0.0.1:9464:9464"]
    volumes: ["state:/var/lib/stream-lda"]
    environment:
      STREAM_LDA_KAFKA__BROKERS: kafka:19092
      STREAM_LDA_REDIS__URL: redis://redis:6379
    depends_on:
      create-topic: { condition: service_completed_successfully }
      redis: { condition: service_healthy }

  # Requests about a reader need the token: STREAM_LDA_SERVE__TOKEN=... docker compose up
  serve:
    build: { context: ., dockerfile: deploy/Dockerfile }
    command: serve
    restart: unless-stopped
    stop_grace_period: 20s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ports: ["127.0.0.1:9465:9464"]
    environment:
      STREAM_LDA_KAFKA__BROKERS: kafka:19092
      STREAM_LDA_KAFKA__READS_TOPIC: reads
      STREAM_LDA_REDIS__URL: redis://redis:6379
      STREAM_LDA_SERVE__TOKEN: ${STREAM_LDA_SERVE__TOKEN:-}
    depends_on:
      create-topic: { condition: service_completed_successfully }
      create-reads-topic: { condition: service_completed_successfully }
      redis: { condition: service_healthy }

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    environment:
      # Viewing needs no login, and there is no admin account with a default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/stream-lda.json

volumes:
  kafka:
  redis:
  state:
  prometheus:
