# For a scrape job called "novelsync". Every API server reports the whole cluster, hence the `max by`.
groups:
  - name: novelsync
    rules:
      - alert: NovelsyncDown
        expr: up{job="novelsync"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, or cannot reach its stores"

      - alert: NovelsyncQueueHasNoWorker
        expr: >-
          max by (queue) (jobline_jobs{state=~"ready|parked"}) > 0
          and max by (queue) (jobline_workers) == 0
          and max by (queue) (jobline_queue_paused) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Jobs are due on {{ $labels.queue }}, and no worker takes from it"

      - alert: NovelsyncLongWait
        expr: max by (queue) (jobline_oldest_wait_seconds) > 300 and max by (queue) (jobline_queue_paused) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A job has waited {{ $value | humanizeDuration }} on {{ $labels.queue }}"

      - alert: NovelsyncJobsFail
        expr: >-
          sum by (queue) (max by (queue, kind) (rate(jobline_attempts_total{outcome="failed"}[15m])))
          / sum by (queue) (max by (queue, kind, outcome) (rate(jobline_attempts_total[15m]))) > 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the attempts on {{ $labels.queue }} end in a failed job"

      - alert: NovelsyncQueueLeftPaused
        expr: max by (queue) (jobline_queue_paused) == 1
        for: 6h
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.queue }} has been paused for six hours"
