server:
  http_listen_port: 3200

distributor:
  # Tempo cuts values at 2 KiB by default, which breaks captured prompts' JSON.
  max_attribute_bytes: 131072
  receivers:
    otlp:
      protocols:
        grpc: {endpoint: "0.0.0.0:4317"}

compactor:
  compaction:
    block_retention: 168h

storage:
  trace:
    backend: local
    local: {path: /var/tempo/blocks}
    wal: {path: /var/tempo/wal}

usage_report:
  reporting_enabled: false
