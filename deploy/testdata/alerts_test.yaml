# For `promtool test rules`. Each alert is quiet at first, and then fires for one of two.
rule_files: [../lbaas/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a job that vanishes, and not one that loses a replica
    interval: 1m
    input_series:
      - {series: 'lbaas_leader{job="j"}', values: '1x5 stale'}
      - {series: 'lbaas_leader{job="k",instance="a"}', values: '1x5 stale'}
      - {series: 'lbaas_leader{job="k",instance="b"}', values: '0x5 1x60'}
    alert_rule_test: [{alertname: LbaasDown, eval_time: 8m}]
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="LbaasDown",alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{job="j", severity="critical"}', value: 1}]
  - name: no leader, and not a failover
    interval: 1m
    input_series:
      - {series: 'lbaas_leader{job="j"}', values: '1x5 0x60'}
      - {series: 'lbaas_leader{job="k",instance="a"}', values: '1x5 0x60'}
      - {series: 'lbaas_leader{job="k",instance="b"}', values: '0x6 1x60'}
    alert_rule_test: [{alertname: LbaasNoLeader, eval_time: 7m}]
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="LbaasNoLeader",alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{job="j", severity="critical"}', value: 1}]
  - name: many terms, and not one
    interval: 1m
    input_series:
      - {series: 'lbaas_leader_terms_total{job="j"}', values: '1x30 2+1x30'}
      - {series: 'lbaas_leader_terms_total{job="k"}', values: '0x30 1x30'}
    alert_rule_test: [{alertname: LbaasLeaderFlapping, eval_time: 30m}]
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="LbaasLeaderFlapping",alertstate="firing"})
        eval_time: 45m
        exp_samples: [{labels: '{job="j", severity="warning"}', value: 1}]
  - name: slow commits, and not quick ones
    interval: 1m
    input_series:
      - {series: 'lbaas_store_commit_duration_seconds_bucket{job="j",le="1"}', values: '0x60'}
      - {series: 'lbaas_store_commit_duration_seconds_bucket{job="j",le="5"}', values: '0+9x60'}
      - {series: 'lbaas_store_commit_duration_seconds_bucket{job="j",le="+Inf"}', values: '0+9x60'}
      - {series: 'lbaas_store_commit_duration_seconds_bucket{job="k",le="1"}', values: '0+9x60'}
      - {series: 'lbaas_store_commit_duration_seconds_bucket{job="k",le="+Inf"}', values: '0+9x60'}
    alert_rule_test: [{alertname: LbaasStoreSlow, eval_time: 5m}]
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="LbaasStoreSlow",alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="j", severity="warning"}', value: 1}]
  - name: failures that probes would dilute, and not bad requests
    interval: 1m
    input_series:
      - {series: 'lbaas_calls_total{job="j",method="EnsureLB",code="Unavailable"}', values: '0+1x60'}
      - {series: 'lbaas_calls_total{job="j",method="Check",code="OK"}', values: '0+99x60'}
      - {series: 'lbaas_calls_total{job="k",method="EnsureLB",code="InvalidArgument"}', values: '0+9x60'}
    alert_rule_test: [{alertname: LbaasCallsFailing, eval_time: 10m}]
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="LbaasCallsFailing",alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="j", severity="warning"}', value: 1}]
  - name: one scope of two
    interval: 1m
    input_series:
      - {series: 'lbaas_last_sweep_timestamp_seconds{job="j",scope="s"}', values: '0x60'}
      - {series: 'lbaas_last_sweep_timestamp_seconds{job="j",scope="t"}', values: '0+60x60'}
      - {series: 'lbaas_sweep_interval_seconds{job="j"}', values: '60x60'}
    alert_rule_test: [{alertname: LbaasSweepStale, eval_time: 10m}]
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="LbaasSweepStale",alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{job="j", scope="s", severity="critical"}', value: 1}]
  - name: denials, and not other refusals
    interval: 1m
    input_series:
      - {series: 'lbaas_aws_calls_total{job="j",scope="s",action="AddTags",outcome="denied"}', values: '0+1x60'}
      - {series: 'lbaas_aws_calls_total{job="j",scope="t",action="AddTags",outcome="refused"}', values: '0+1x60'}
    alert_rule_test: [{alertname: LbaasAWSDenied, eval_time: 3m}]
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="LbaasAWSDenied",alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{job="j", scope="s", action="AddTags", severity="warning"}', value: 1}]
  - name: half of the calls, and not one in a hundred
    interval: 1m
    input_series:
      - {series: 'lbaas_aws_calls_total{job="j",scope="s",outcome="throttled"}', values: '0+9x60'}
      - {series: 'lbaas_aws_calls_total{job="j",scope="s",outcome="ok"}', values: '0+9x60'}
      - {series: 'lbaas_aws_calls_total{job="j",scope="t",outcome="throttled"}', values: '0+1x60'}
      - {series: 'lbaas_aws_calls_total{job="j",scope="t",outcome="ok"}', values: '0+99x60'}
    alert_rule_test: [{alertname: LbaasAWSThrottling, eval_time: 10m}]
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="LbaasAWSThrottling",alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="j", scope="s", severity="warning"}', value: 1}]
  - name: a queue that stands, and not one that moves
    interval: 1m
    input_series:
      - {series: 'lbaas_queue_depth{job="j",scope="s"}', values: '3x60'}
      - {series: 'lbaas_queue_depth{job="j",scope="t"}', values: '300x60'}
      - {series: 'lbaas_converge_duration_seconds_count{job="j",scope="t"}', values: '0+12x60'}
    alert_rule_test: [{alertname: LbaasQueueStuck, eval_time: 10m}]
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="LbaasQueueStuck",alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="j", scope="s", severity="warning"}', value: 1}]
  - name: degraded claims, and not paused ones
    interval: 1m
    input_series:
      - {series: 'lbaas_claims{job="j",scope="s",state="degraded"}', values: '1x60'}
      - {series: 'lbaas_claims{job="j",scope="t",state="paused"}', values: '1x60'}
      - {series: 'lbaas_claims{job="j",scope="t",state="failed"}', values: '0x60'}
    alert_rule_test: [{alertname: LbaasClaimsFailing, eval_time: 10m}]
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="LbaasClaimsFailing",alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{job="j", scope="s", severity="warning"}', value: 1}]
  - name: a change held for over an hour
    interval: 1m
    input_series:
      - {series: 'lbaas_held_change_age_seconds{job="j",scope="s"}', values: '0+60x90'}
      - {series: 'lbaas_held_change_age_seconds{job="j",scope="t"}', values: '0x90'}
    alert_rule_test: [{alertname: LbaasChangeHeld, eval_time: 59m}]
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="LbaasChangeHeld",alertstate="firing"})
        eval_time: 62m
        exp_samples: [{labels: '{job="j", scope="s", severity="warning"}', value: 1}]
  - name: repairs that go on, and not a burst
    interval: 1m
    input_series:
      - {series: 'lbaas_drift_repairs_total{job="j",scope="s"}', values: '0+1x90'}
      - {series: 'lbaas_drift_repairs_total{job="j",scope="t"}', values: '0 50x90'}
    alert_rule_test: [{alertname: LbaasDriftRecurring, eval_time: 30m}]
    promql_expr_test:
      - expr: count without (alertname, alertstate) (ALERTS{alertname="LbaasDriftRecurring",alertstate="firing"})
        eval_time: 70m
        exp_samples: [{labels: '{job="j", scope="s", severity="warning"}', value: 1}]
