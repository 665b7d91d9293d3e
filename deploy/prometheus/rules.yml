# Alert rules for agents that are scraped under the job name "ripstop", or that push, and for a
# lease service under "ripstop-lease". They are silent during boot grace and maintenance. If the
# agents send to Alertmanager themselves (`alarms:`), leave out the group ripstop-nodes, which says
# the same. See docs/monitoring.md.
groups:
  - name: ripstop-nodes
    rules:
      - alert: RipstopNodeUnfit
        expr: |
          (ripstop_verdict{verdict="unfit"} == 1)
            * on (job, instance) group_left (node, machine_uuid) ripstop_node_info
          unless on (job, instance) (ripstop_boot_grace == 1 or ripstop_maintenance == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} is unfit to run a job"
          action: Run `ripstop status` on the node.

      - alert: RipstopFinding
        expr: |
          ripstop_finding{severity!="info"}
            * on (job, instance, code, subject)
              group_left (device, netdev, pci, serial, far_switch, far_port) ripstop_finding_info
            * on (job, instance) group_left (node, machine_uuid) ripstop_node_info
          unless on (job, instance) (ripstop_boot_grace == 1 or ripstop_maintenance == 1)
        for: 1m
        annotations:
          summary: "{{ $labels.code }} on {{ $labels.subject }} of {{ $labels.node }}"
          action: Run `ripstop status` on the node.

      - alert: RipstopVerdictUnknown
        expr: |
          (ripstop_verdict{verdict="unknown"} == 1)
            * on (job, instance) group_left (node, machine_uuid) ripstop_node_info
          unless on (job, instance) (ripstop_boot_grace == 1 or ripstop_maintenance == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} cannot be judged, so a fault there goes unseen"
          action: Run `ripstop status` on the node.

      # It takes the labels of a lost link or mount, if there is one, to share the page of that cause.
      - alert: RipstopBreakerTripped
        expr: |
          (
            max by (job, instance, code, device, far_switch) (
              ripstop_finding_info{code=~"link_down|port_inactive|link_flap|bond_degraded|port_count|mount_.*"}
              and on (job, instance, code, subject) ripstop_finding{severity="critical"}
            )
            or on (job, instance) max by (job, instance) (ripstop_node_info)
          ) * on (job, instance) group_left (node, machine_uuid) ripstop_node_info
          and on (job, instance) (ripstop_enforce_blocked == 1 unless ripstop_enforce_dry_run == 1)
          unless on (job, instance) (ripstop_boot_grace == 1 or ripstop_maintenance == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} is unfit and still takes jobs, since the breaker allows no more nodes out"
          action: Run `ripstop fleet status` to see who is out and why.

  - name: ripstop-agents
    rules:
      # An agent that is down cannot say that it is in maintenance: its last value counts, for 2
      # hours.
      - alert: RipstopAgentDown
        expr: |
          up{job="ripstop"} == 0
          unless on (job, instance) last_over_time(ripstop_maintenance[2h]) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "the agent at {{ $labels.instance }} does not answer"
          action: See whether the node is up, then `systemctl status ripstopd`.

      # A Pushgateway serves a node's last push for ever, so only its age shows a dead agent.
      - alert: RipstopStoppedPushing
        expr: |
          time() - push_time_seconds{job="ripstop"} > 300
          unless on (job, instance) (
            ripstop_maintenance == 1 and on (job, instance) time() - push_time_seconds < 7200
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has stopped pushing, so its metrics are stale"
          action: See whether the node is up, then `ripstop status`. If it is gone for good, delete its group from the Pushgateway.

      - alert: RipstopCannotEnforce
        expr: |
          ripstop_enforce_failing == 1
          unless on (job, instance) (ripstop_boot_grace == 1 or ripstop_maintenance == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot act on {{ $labels.scheduler }}, so a fault would not take it out"
          action: "`ripstop status` on the node gives the cause."

      - alert: RipstopAlarmsUndelivered
        expr: |
          ripstop_alarm_notices_waiting > 0
          unless on (job, instance) (ripstop_boot_grace == 1 or ripstop_maintenance == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot deliver alarms to its {{ $labels.kind }}"
          action: "`ripstop status` on the node gives the cause."

      - alert: RipstopSpecRefused
        expr: |
          ripstop_spec_refused == 1
          unless on (job, instance) (ripstop_boot_grace == 1 or ripstop_maintenance == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused an edit of its spec, and judges by the one before"
          action: "`ripstop spec validate` on the node names the line."

      - alert: RipstopConfigRefused
        expr: |
          ripstop_config_refused == 1
          unless on (job, instance) (ripstop_boot_grace == 1 or ripstop_maintenance == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a config file that would stop its next start"
          action: "`ripstopd --check-config` on the node names the line. Fix it, and reload."

      - alert: RipstopJournalFailing
        expr: |
          ripstop_journal_failing == 1
          unless on (job, instance) (ripstop_boot_grace == 1 or ripstop_maintenance == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write its journal"
          action: Free some space in /var/lib/ripstop.

  - name: ripstop-leases
    rules:
      - alert: RipstopLeaseServiceDown
        expr: up{job="ripstop-lease"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "the lease service at {{ $labels.instance }} does not answer, so it renews no lease"
          action: Run `systemctl status ripstop-lease` there.

      - alert: RipstopLeaseFailing
        expr: ripstop_lease_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "the lease service at {{ $labels.instance }} fails at its duty {{ $labels.duty }}"
          action: "`journalctl -u ripstop-lease` there gives the cause."

      - alert: RipstopLeasesExpired
        expr: ripstop_leases_expired > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} leases at {{ $labels.instance }} were not renewed in time"
          action: "`ripstop lease list` names their jobs."

      - alert: RipstopLeaseKeysLow
        expr: |
          sum without (state) (ripstop_lease_keys{state="free"})
            / sum without (state) (ripstop_lease_keys) < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "less than a tenth of the keys at {{ $labels.instance }} are free"
          action: Widen the pool, or look in `ripstop lease list` for leases whose jobs are gone.
