# The thresholds are starting points: set them from `streamgauge summary`.
groups:
  - name: streamgauge
    rules:
      - alert: StreamgaugeErrors
        expr: |
          sum by (streamgauge_upstream) (rate(streamgauge_requests_total{streamgauge_source="live", streamgauge_outcome!~"ok|client_abort"}[10m]))
          / sum by (streamgauge_upstream) (rate(streamgauge_requests_total{streamgauge_source="live"}[10m]))
          > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests to {{ $labels.streamgauge_upstream }} fail"
          description: "`streamgauge summary --since 30m` gives the causes."

      - alert: StreamgaugeSlowFirstOutput
        expr: |
          histogram_quantile(0.95, sum by (streamgauge_upstream, le) (
            rate(gen_ai_server_time_to_first_token_seconds_bucket{streamgauge_source="live"}[10m])
          )) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The p95 of first output on {{ $labels.streamgauge_upstream }} is over 10 s"
          description: "Look for a queue, long prompts or cache misses with `streamgauge requests --since 30m`."

      # Against the day before, since a good hit rate differs from one workload to the next.
      - alert: StreamgaugeCacheHitsCollapsed
        expr: |
          streamgauge:cache_hit:15m < 0.5 * streamgauge:cache_hit:1d
          and streamgauge:cache_hit:1d > 0.3
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Cache hits on {{ $labels.streamgauge_upstream }} fell to {{ $value | humanizePercentage }} of prompt tokens"
          description: "`streamgauge summary --since 30m --by client` shows whose prompts miss."

      # One for each cause of a finding. Every replica of a fleet gives the same.
      - alert: StreamgaugeTimeLost
        expr: |
          max by (streamgauge_upstream, streamgauge_finding_cause) (streamgauge_findings_lost_share_ratio) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Requests to {{ $labels.streamgauge_upstream }} lose {{ $value | humanizePercentage }} of their time to {{ $labels.streamgauge_finding_cause }}"
          description: "`streamgauge explain --since 30m` has the evidence and the change to make."

      - alert: StreamgaugeMeasurementsDropped
        expr: |
          sum by (instance) (increase(streamgauge_records_dropped_total[15m])) > 0
          or sum by (instance) (increase(streamgauge_spans_dropped_total[15m])) > 0
          or sum by (instance) (increase(streamgauge_export_failures_total[15m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} serves requests but loses their measurements"
          description: "Its log says whether the store or the Collector is the cause."

      - record: streamgauge:cache_hit:15m
        expr: |
          sum by (streamgauge_upstream) (rate(streamgauge_cached_tokens_total{streamgauge_source="live"}[15m]))
          / sum by (streamgauge_upstream) (
            rate(streamgauge_cached_tokens_total{streamgauge_source="live"}[15m])
            + rate(streamgauge_uncached_tokens_total{streamgauge_source="live"}[15m])
          )

      - record: streamgauge:cache_hit:1d
        expr: |
          sum by (streamgauge_upstream) (rate(streamgauge_cached_tokens_total{streamgauge_source="live"}[1d] offset 30m))
          / sum by (streamgauge_upstream) (
            rate(streamgauge_cached_tokens_total{streamgauge_source="live"}[1d] offset 30m)
            + rate(streamgauge_uncached_tokens_total{streamgauge_source="live"}[1d] offset 30m)
          )
