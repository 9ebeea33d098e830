# Prometheus's rules for lbaas. The replicas of one deployment must share a job.
groups:
  - name: lbaas
    rules:
      - alert: LbaasDown
        expr: group by (job) (last_over_time(lbaas_leader[1d])) unless group by (job) (lbaas_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No server answers a scrape. Load balancers still serve, but follow no change. Look at the pods, and at the metrics token.
      - alert: LbaasNoLeader
        expr: sum by (job) (lbaas_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica leads, so load balancers follow no change. Look at etcd.
      - alert: LbaasLeaderFlapping
        expr: sum by (job) (increase(lbaas_leader_terms_total[30m])) > 4
        labels: {severity: warning}
        annotations:
          summary: The leader keeps changing. Look at etcd's latency, and at the replicas' CPU.
      - alert: LbaasStoreSlow
        expr: histogram_quantile(0.9, sum by (job, le) (rate(lbaas_store_commit_duration_seconds_bucket[10m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Commits take over a second, and every change waits for one. Look at the disk, or at etcd.
      - alert: LbaasCallsFailing
        expr: >-
          sum by (job) (rate(lbaas_calls_total{code=~"Internal|Unknown|Unavailable"}[10m]))
          / sum by (job) (rate(lbaas_calls_total{method!="Check"}[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the calls fail through no fault of the caller. The audit log has the causes.
      - alert: LbaasSweepStale
        expr: time() - lbaas_last_sweep_timestamp_seconds > on (job, instance) group_left () 5 * lbaas_sweep_interval_seconds
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.scope }} cannot be read, so drift goes unrepaired. Run lbaas doctor on it."
      - alert: LbaasAWSDenied
        expr: sum by (job, scope, action) (rate(lbaas_aws_calls_total{outcome="denied"}[15m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "AWS denies {{ $labels.action }} in {{ $labels.scope }}. Compare the role with iam-policy.json."
      - alert: LbaasAWSThrottling
        expr: >-
          sum by (job, scope) (rate(lbaas_aws_calls_total{outcome="throttled"}[10m]))
          / sum by (job, scope) (rate(lbaas_aws_calls_total[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "AWS throttles over a tenth of the calls in {{ $labels.scope }}. Look for others that spend the budget, or lower --aws-rate-scale."
      - alert: LbaasQueueStuck
        expr: lbaas_queue_depth > 0 unless on (job, scope) rate(lbaas_converge_duration_seconds_count[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Edits wait in {{ $labels.scope }}, and none gets through. Look at the log."
      - alert: LbaasClaimsFailing
        expr: sum by (job, scope) (lbaas_claims{state=~"failed|degraded"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Claims in {{ $labels.scope }} are not fulfilled. lbaas get lists them, and lbaas describe says why."
      - alert: LbaasChangeHeld
        expr: max by (job, scope) (lbaas_held_change_age_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: "A change in {{ $labels.scope }} has waited an hour for the other owners. Make it in all of them, or undo it."
      - alert: LbaasDriftRecurring
        expr: sum by (job, scope) (increase(lbaas_drift_repairs_total[20m])) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Something keeps editing load balancers in {{ $labels.scope }}. CloudTrail shows who."
