# Without the Prometheus operator, use the content of `spec` as a rule file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: coxswain
spec:
  groups:
    - name: coxswain
      rules:
        - alert: CoxswainDown
          expr: >-
            count by (namespace, job) (last_over_time(ansible_operator_build_info[1h]))
            unless count by (namespace, job) (ansible_operator_build_info)
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No replica of {{ $labels.job }} answers. The alert ends an hour after the last one did.
        - alert: CoxswainLeaseUnheld
          expr: >-
            max by (namespace, job, name) (leader_election_master_status) == 0
            and on (namespace, job) ansible_operator_build_info
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: No replica holds the Lease {{ $labels.name }}, so its resources do not run. Read /readyz.
        - alert: CoxswainRunsFailing
          expr: >-
            sum by (namespace, job, controller) (rate(controller_runtime_reconcile_errors_total[30m]))
            / sum by (namespace, job, controller) (rate(controller_runtime_reconcile_total[30m])) > 0.5
            and on (namespace, job, controller) coxswain_runs_total
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: Most runs of {{ $labels.controller }} fail. The resources' Failure conditions say why.
        - alert: CoxswainRunStuck
          expr: >-
            max by (namespace, job, controller) (workqueue_longest_running_processor_seconds) > 3600
            and on (namespace, job) ansible_operator_build_info
          labels: { severity: warning }
          annotations:
            summary: A run of {{ $labels.controller }} has gone on for over an hour. Give its watch a timeout.
        - alert: CoxswainFallingBehind
          expr: >-
            histogram_quantile(0.9, sum by (namespace, job, controller, le)
            (rate(coxswain_wait_seconds_bucket{priority="fresh"}[15m]))) > 120
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: Changes wait over two minutes for {{ $labels.controller }}. Add CPU, or replicas with --shards.
        - alert: CoxswainReconcileLoop
          expr: sum by (namespace, job, controller) (rate(coxswain_loop_delays_total[30m])) > 0
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: Runs of {{ $labels.controller }} keep causing runs. The ReconcileLoop Events name the field.
        - alert: CoxswainForbidden
          expr: sum by (namespace, job, verb, group, resource) (rate(coxswain_api_requests_total{code="403"}[10m])) > 0
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: The API server refuses to let {{ $labels.job }} {{ $labels.verb }} {{ $labels.resource }}.
        - alert: CoxswainApiErrors
          expr: >-
            sum by (namespace, job) (rate(coxswain_api_requests_total{code=~"429|5..|<error>"}[10m]))
            / sum by (namespace, job) (rate(coxswain_api_requests_total[10m])) > 0.1
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: Over a tenth of the API requests of {{ $labels.job }} fail or are throttled.
