# An example that sends one page for each cause, however many nodes are affected. It works for the
# agents' own alarms and for those of rules.yml. See docs/monitoring.md.
route:
  receiver: on-call
  group_by: [node, instance]
  group_wait: 30s
  routes:
    # A lost link. The alarms of the breaker and of watches on its node carry its labels too.
    - matchers: ['far_switch != ""', &link 'code =~ "link_down|port_inactive|link_flap|bond_degraded|port_count"']
      group_by: [far_switch]
    # Where far ends are not known, adapters of one name are taken to share a switch.
    - matchers: [*link]
      group_by: [cluster, device]
    # A file server that is down takes all its mounts, on every node.
    - matchers: [&mount 'code =~ "mount_missing|mount_unresponsive|mount_read_only"']
      group_by: [cluster]
    # When one rank stops, all wait for it; when a file system hangs, all jobs do.
    - matchers: ['alertname =~ "RipstopWatch(Stalled|Died)"']
      group_by: [cluster]
    # These have their cause outside the node, and so come from many nodes at once.
    - matchers:
        - 'alertname =~ "Ripstop(BreakerTripped|CannotEnforce|AgentDown|StoppedPushing|AlarmsUndelivered|SpecRefused|ConfigRefused)"'
      group_by: [cluster, alertname]

inhibit_rules:
  # The link's page names the node already. An alarm without `code` is not on that page.
  - source_matchers: [*link, 'severity = "critical"']
    target_matchers:
      - 'alertname =~ "Ripstop(NodeUnfit|BreakerTripped|WatchStalled|WatchDied)"'
      - 'code = ""'
    equal: [cluster, node]
  # So does a mount's.
  - source_matchers: [*mount, 'severity = "critical"']
    target_matchers: ['alertname = "RipstopNodeUnfit"']
    equal: [cluster, node]
  # The link's page names the job too, whose ranks on other nodes only wait for those that lost a link.
  - source_matchers: [*link, &watch 'alertname =~ "RipstopWatch(Stalled|Died)"', 'job != ""', 'job !~ "pid:.*"']
    target_matchers: [*watch, 'code = ""']
    equal: [cluster, job]
  # The kernel logs an Xid at once, and NVML shows the same fault at its next reading.
  - source_matchers: ['code = "gpu_xid"', 'pci != ""']
    target_matchers:
      - 'code =~ "gpu_(ecc|remap|needs_reset|missing|fabric)|nvlink_(down|errors)|device_unresponsive"'
    equal: [cluster, node, pci, severity]
  # A critical Xid also explains that GPU's lesser findings, such as a pending remap.
  - source_matchers: ['code = "gpu_xid"', 'pci != ""', 'severity = "critical"']
    target_matchers:
      - 'code =~ "gpu_(ecc|remap|needs_reset|fabric)|nvlink_(down|errors)|unreadable"'
    equal: [cluster, node, pci]

receivers:
  - name: on-call
    webhook_configs:
      - url: http://pager.example/hook
