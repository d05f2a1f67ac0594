# Two replicas of the proxy, joined by Redis, in front of a simulated engine,
# with Grafana on http://127.0.0.1:3000.
# For a real engine on this machine:
#   STREAMGAUGE_UPSTREAM=http://host.docker.internal:8000 docker compose up
# On Linux a container cannot reach an engine that listens only on 127.0.0.1, as llama.cpp and
# Ollama do by default. Have it listen on Docker's bridge, which is usually 172.17.0.1:
#   llama-server --host 172.17.0.1 --port 8000 ...
name: streamgauge

x-streamgauge: &streamgauge
  build:
    context: .
    dockerfile: deploy/Dockerfile
  cap_drop: [ALL]
  read_only: true
  security_opt: ["no-new-privileges:true"]

services:
  # Makes the secrets once. The admin token is also Grafana's admin password.
  # It also warns of an engine that a container may not reach.
  init:
    image: alpine:3.22.1
    command:
      - sh
      - -ec
      - >-
        for name in admin-token fingerprint-key; do
        test -s /secrets/$$name || head -c 24 /dev/urandom | od -An -tx1 | tr -d ' \n' > /secrets/$$name; done;
        loopback='(^|[/=,@])(localhost|127\.[0-9.]+|0\.0\.0\.0|\[::1\])([:/,]|$$)';
        if echo "$$UPSTREAM" | grep -Eqi "$$loopback"; then
        echo "STREAMGAUGE_UPSTREAM names the container itself, not this machine: use host.docker.internal."; fi;
        if echo "$$UPSTREAM" | grep -Eqi "$$loopback|host\.docker\.internal"; then
        echo "On Linux a container cannot reach an engine that listens only on 127.0.0.1."
        "If it is refused, start the engine on Docker's bridge, usually with --host 172.17.0.1:"
        "see docs/deployment.md."; fi
    environment:
      UPSTREAM: ${STREAMGAUGE_UPSTREAM:-}
    volumes: ["secrets:/secrets"]

  streamgauge: &replica
    <<: *streamgauge
    hostname: one
    command: [serve]
    environment:
      STREAMGAUGE_UPSTREAM: ${STREAMGAUGE_UPSTREAM:-simulated=http://sim:8402}
      STREAMGAUGE_API_KEY: ${STREAMGAUGE_API_KEY:-}
      STREAMGAUGE_ASK_USAGE: ${STREAMGAUGE_ASK_USAGE:-false}
      STREAMGAUGE_LISTEN: ":8400"
      STREAMGAUGE_ADMIN: ":8401"
      STREAMGAUGE_ADMIN_TOKEN_FILE: /secrets/admin-token
      STREAMGAUGE_ALLOW_HOST: streamgauge,streamgauge-2
      STREAMGAUGE_DATA_DIR: /data
      STREAMGAUGE_DRAIN_TIMEOUT: 100s
      STREAMGAUGE_REDIS: redis://redis:6379
      STREAMGAUGE_FINGERPRINT_KEY_FILE: /secrets/fingerprint-key
      OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318
      OTEL_METRICS_EXPORTER: none # Prometheus scrapes them
    extra_hosts: ["host.docker.internal:host-gateway"]
    ports: ["127.0.0.1:8400:8400", "127.0.0.1:8401:8401"]
    volumes: ["data:/data", "secrets:/secrets:ro"]
    tmpfs: [/tmp]
    stop_grace_period: 2m
    restart: unless-stopped
    depends_on:
      init: {condition: service_completed_successfully}

  # The same again, with ports and a data directory of its own. Either shows the records of both.
  streamgauge-2:
    <<: *replica
    hostname: two
    ports: ["127.0.0.1:8410:8400", "127.0.0.1:8411:8401"]
    volumes: ["data-2:/data", "secrets:/secrets:ro"]

  sim:
    <<: *streamgauge
    command: [sim, --listen, ":8402", --reasoning-tokens, "24", --report-misses]
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8402/health"]
    restart: unless-stopped

  # It has no password, so its port is not published.
  redis:
    image: redis:7.4.5-alpine
    command: [redis-server, --appendonly, "yes"]
    volumes: ["redis:/data"]
    restart: unless-stopped

  collector:
    image: otel/opentelemetry-collector:0.135.0
    command: [--config, /etc/collector.yaml]
    # So that an agent's own spans can join its requests.
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]
    volumes: ["./deploy/collector.yaml:/etc/collector.yaml:ro"]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --enable-feature=exemplar-storage
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus", "secrets:/secrets:ro"]
    restart: unless-stopped
    depends_on:
      init: {condition: service_completed_successfully}

  tempo:
    image: grafana/tempo:2.8.2
    command: [-config.file=/etc/tempo.yaml]
    volumes: ["./deploy/tempo.yaml:/etc/tempo.yaml:ro", "tempo:/var/tempo"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.1
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/admin-token
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streamgauge.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
      - secrets:/secrets:ro
    restart: unless-stopped
    depends_on:
      init: {condition: service_completed_successfully}

volumes:
  data:
  data-2:
  grafana:
  prometheus:
  redis:
  secrets:
  tempo:
