# promtool test rules deploy/prometheus/alerts_test.yml
# In each test one upstream or instance is bad, and the others must stay quiet.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: errors
    interval: 1m
    input_series:
      - {series: 'streamgauge_requests_total{streamgauge_upstream="bad", streamgauge_source="live", streamgauge_outcome="ok"}', values: 0+90x30}
      - {series: 'streamgauge_requests_total{streamgauge_upstream="bad", streamgauge_source="live", streamgauge_outcome="truncated"}', values: 0+10x30}
      - {series: 'streamgauge_requests_total{streamgauge_upstream="good", streamgauge_source="live", streamgauge_outcome="ok"}', values: 0+50x30}
      - {series: 'streamgauge_requests_total{streamgauge_upstream="good", streamgauge_source="live", streamgauge_outcome="client_abort"}', values: 0+46x30}
      - {series: 'streamgauge_requests_total{streamgauge_upstream="good", streamgauge_source="live", streamgauge_outcome="http_error"}', values: 0+4x30}
      - {series: 'streamgauge_requests_total{streamgauge_upstream="good", streamgauge_source="replay", streamgauge_outcome="http_error"}', values: 0+99x30}
      - {series: 'streamgauge_requests_total{streamgauge_upstream="idle", streamgauge_source="live", streamgauge_outcome="http_error"}', values: 7+0x30}
    alert_rule_test:
      - {eval_time: 8m, alertname: StreamgaugeErrors, exp_alerts: []}
      - eval_time: 20m
        alertname: StreamgaugeErrors
        exp_alerts:
          - exp_labels: {severity: critical, streamgauge_upstream: bad}
            exp_annotations:
              summary: 10% of requests to bad fail
              description: "`streamgauge summary --since 30m` gives the causes."

  - name: slow first output
    interval: 1m
    input_series:
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{streamgauge_upstream="bad", streamgauge_source="live", le="10"}', values: 0+90x30}
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{streamgauge_upstream="bad", streamgauge_source="live", le="15"}', values: 0+100x30}
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{streamgauge_upstream="bad", streamgauge_source="live", le="+Inf"}', values: 0+100x30}
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{streamgauge_upstream="good", streamgauge_source="live", le="10"}', values: 0+96x30}
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{streamgauge_upstream="good", streamgauge_source="live", le="15"}', values: 0+100x30}
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{streamgauge_upstream="good", streamgauge_source="live", le="+Inf"}', values: 0+100x30}
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{streamgauge_upstream="good", streamgauge_source="replay", le="10"}', values: 0+0x30}
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{streamgauge_upstream="good", streamgauge_source="replay", le="15"}', values: 0+100x30}
      - {series: 'gen_ai_server_time_to_first_token_seconds_bucket{streamgauge_upstream="good", streamgauge_source="replay", le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - {eval_time: 8m, alertname: StreamgaugeSlowFirstOutput, exp_alerts: []}
      - eval_time: 20m
        alertname: StreamgaugeSlowFirstOutput
        exp_alerts:
          - exp_labels: {severity: warning, streamgauge_upstream: bad}
            exp_annotations:
              summary: The p95 of first output on bad is over 10 s
              description: Look for a queue, long prompts or cache misses with `streamgauge requests --since 30m`.

  # After three hours, bad falls from 80% to 10%, good to 60%, and cold from 20% to nothing.
  - name: cache hits
    interval: 1m
    input_series:
      - {series: 'streamgauge_cached_tokens_total{streamgauge_upstream="bad", streamgauge_source="live"}', values: 0+80x180 14410+10x60}
      - {series: 'streamgauge_uncached_tokens_total{streamgauge_upstream="bad", streamgauge_source="live"}', values: 0+20x180 3690+90x60}
      - {series: 'streamgauge_cached_tokens_total{streamgauge_upstream="good", streamgauge_source="live"}', values: 0+80x180 14460+60x60}
      - {series: 'streamgauge_uncached_tokens_total{streamgauge_upstream="good", streamgauge_source="live"}', values: 0+20x180 3640+40x60}
      - {series: 'streamgauge_cached_tokens_total{streamgauge_upstream="cold", streamgauge_source="live"}', values: 0+20x180 3600+0x60}
      - {series: 'streamgauge_uncached_tokens_total{streamgauge_upstream="cold", streamgauge_source="live"}', values: 0+80x180 14500+100x60}
    alert_rule_test:
      - {eval_time: 195m, alertname: StreamgaugeCacheHitsCollapsed, exp_alerts: []}
      - eval_time: 220m
        alertname: StreamgaugeCacheHitsCollapsed
        exp_alerts:
          - exp_labels: {severity: warning, streamgauge_upstream: bad}
            exp_annotations:
              summary: Cache hits on bad fell to 10% of prompt tokens
              description: "`streamgauge summary --since 30m --by client` shows whose prompts miss."

  # bad drops a record at 10 minutes, fails to export from 40, and drops spans at 80.
  - name: time lost
    interval: 1m
    input_series:
      - {series: 'streamgauge_findings_lost_share_ratio{streamgauge_upstream="bad", streamgauge_finding_cause="kv_full", instance="a"}', values: 0.4+0x30}
      - {series: 'streamgauge_findings_lost_share_ratio{streamgauge_upstream="bad", streamgauge_finding_cause="kv_full", instance="b"}', values: 0.4+0x30}
      - {series: 'streamgauge_findings_lost_share_ratio{streamgauge_upstream="good", streamgauge_finding_cause="queue", instance="a"}', values: 0.1+0x30}
    alert_rule_test:
      - {eval_time: 10m, alertname: StreamgaugeTimeLost, exp_alerts: []}
      - eval_time: 20m
        alertname: StreamgaugeTimeLost
        exp_alerts:
          - exp_labels: {severity: warning, streamgauge_upstream: bad, streamgauge_finding_cause: kv_full}
            exp_annotations:
              summary: Requests to bad lose 40% of their time to kv_full
              description: "`streamgauge explain --since 30m` has the evidence and the change to make."

  - name: dropped measurements
    interval: 1m
    input_series:
      - {series: 'streamgauge_records_dropped_total{instance="bad"}', values: 0+0x9 1+0x90}
      - {series: 'streamgauge_export_failures_total{instance="bad"}', values: 0+0x39 1+1x9 10+0x50}
      - {series: 'streamgauge_spans_dropped_total{instance="bad"}', values: 0+0x79 50+0x20}
      - {series: 'streamgauge_records_dropped_total{instance="good"}', values: 5+0x100}
      - {series: 'streamgauge_export_failures_total{instance="good"}', values: 0+0x9 2+0x90}
    alert_rule_test:
      - {eval_time: 5m, alertname: StreamgaugeMeasurementsDropped, exp_alerts: []}
      - eval_time: 15m
        alertname: StreamgaugeMeasurementsDropped
        exp_alerts: &dropped
          - exp_labels: {severity: warning, instance: bad}
            exp_annotations:
              summary: bad serves requests but loses their measurements
              description: Its log says whether the store or the Collector is the cause.
      - {eval_time: 35m, alertname: StreamgaugeMeasurementsDropped, exp_alerts: []}
      - {eval_time: 50m, alertname: StreamgaugeMeasurementsDropped, exp_alerts: *dropped}
      - {eval_time: 75m, alertname: StreamgaugeMeasurementsDropped, exp_alerts: []}
      - {eval_time: 85m, alertname: StreamgaugeMeasurementsDropped, exp_alerts: *dropped}
