# Every node reports the whole workspace, so the rules take the maximum over nodes and never the sum.
groups:
  - name: deskhand
    rules:
      - alert: DeskhandDown
        expr: up{job="deskhand"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: DeskhandStreamUnreadable
        expr: max(deskhand_unreadable_streams) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $value }} streams cannot be read. Run `deskhand log verify`."
      - alert: DeskhandProjectionsBehind
        expr: deskhand_projection_lag_records > 5000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is {{ $value }} records behind the log."
      - alert: DeskhandModelFailing
        expr: |
          max by (model) (rate(deskhand_model_errors_total[10m]))
            / max by (model) (rate(deskhand_model_calls_total[10m])) > 0.2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.model }} fail."
      - alert: DeskhandModelSlow
        expr: |
          histogram_quantile(0.95, max by (model, le) (rate(deskhand_model_latency_seconds_bucket[15m]))) > 120
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "One call in twenty to {{ $labels.model }} takes over two minutes."
      - alert: DeskhandTasksPausingThemselves
        expr: max by (reason) (increase(deskhand_self_pauses_total[30m])) >= 3
        labels: { severity: warning }
        annotations:
          summary: "Tasks keep pausing with {{ $labels.reason }}."
      - alert: DeskhandCardWaiting
        expr: max(deskhand_longest_wait_seconds) > 4 * 3600
        labels: { severity: info }
        annotations:
          summary: "A task has waited {{ $value | humanizeDuration }} for a person."
      - alert: DeskhandCapNear
        expr: max by (cap) (deskhand_cap_used_ratio) >= 0.8
        labels: { severity: warning }
        annotations:
          summary: "The workspace has used {{ $value | humanizePercentage }} of its {{ $labels.cap }} cap."
      - alert: DeskhandFeedSilent
        expr: max by (feed) (deskhand_feed_silent) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The feed {{ $labels.feed }} is silent, so its triggers cannot fire."
      - alert: DeskhandFiringsSkipped
        expr: |
          max by (outcome) (increase(deskhand_firings_total{outcome=~"late|access_lost|target_gone"}[30m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Automations skipped firings as {{ $labels.outcome }}."
