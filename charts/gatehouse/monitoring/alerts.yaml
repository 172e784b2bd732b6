# A rule file for Prometheus. docs/reference/metrics.md says what to do about each alert.
# Gauges go through max, as the old leader's last sample and the new one's first may overlap.
groups:
  - name: gatehouse
    rules:
      - alert: GatehouseNoLeader
        expr: absent(gatehouse_leader)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Gatehouse manager leads, or none is scraped.
          description: Without a leader no run gets a pod. Run kubectl gatehouse doctor, and read the manager's log.

      - alert: GatehouseRunsStuck
        expr: max by (namespace, reason) (gatehouse_runs_stuck) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Runs in {{ $labels.namespace }} are stuck with {{ $labels.reason }}.
          description: They go on once the cause is mended. kubectl get agentruns -n {{ $labels.namespace }} shows them.

      - alert: GatehouseRunsFailing
        expr: |
          (sum by (namespace) (increase(gatehouse_runs_finished_total{phase="Failed"}[30m])) >= 5)
          / sum by (namespace) (increase(gatehouse_runs_finished_total{phase!="Cancelled"}[30m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the runs in {{ $labels.namespace }} fail."
          description: kubectl get agentruns -n {{ $labels.namespace }} shows their reasons.

      - alert: GatehouseBatchFailed
        expr: sum by (namespace) (increase(gatehouse_batches_finished_total{phase="Failed"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: A batch in {{ $labels.namespace }} has failed.
          description: kubectl get agentbatches -n {{ $labels.namespace }} shows which.

      - alert: GatehouseQueueSlow
        expr: max by (namespace) (gatehouse_queue_oldest_wait_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A run in {{ $labels.namespace }} has been queued for {{ $value | humanizeDuration }}.
          description: End the runs that hold slots and do no work, or raise activeRuns in the chart.

      - alert: GatehouseApprovalWaiting
        expr: max by (namespace) (gatehouse_approvals_oldest_wait_seconds) > 3600
        labels: {severity: info}
        annotations:
          summary: A call in {{ $labels.namespace }} has waited {{ $value | humanizeDuration }} for a person.
          description: Decide it with kubectl gatehouse review -n {{ $labels.namespace }}.

      - alert: GatehouseApprovalsExpired
        expr: sum by (namespace) (increase(gatehouse_approvals_decided_total{phase="Expired"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Calls in {{ $labels.namespace }} were rejected because nobody decided in time.
          description: Check that approvers are notified, or give them longer in the policy.

      - alert: GatehouseModelErrors
        expr: |
          sum by (namespace) (increase(gatehouse_model_errors_total[15m])) >= 10
          > 0.25 * sum by (namespace) (increase(gatehouse_turns_total[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than a fifth of the requests to models from {{ $labels.namespace }} fail.
          description: The dashboard shows the causes, and status.usage.modelErrors the runs.

      - alert: GatehouseCallsBlocked
        expr: |
          (sum by (namespace) (increase(gatehouse_verdicts_total{verdict="block"}[15m])) >= 20)
          / sum by (namespace) (increase(gatehouse_verdicts_total[15m])) > 0.25
        labels: {severity: warning}
        annotations:
          summary: Policies block {{ $value | humanizePercentage }} of the calls in {{ $labels.namespace }}.
          description: A policy is too narrow, or an agent has been led astray. status.usage.verdicts shows the runs, and kubectl gatehouse logs their calls.
