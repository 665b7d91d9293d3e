enforce_dep = declare_dependency(dependencies: schema_dep, link_with: static_library('enforce',
  'breaker.c', 'cause.c', 'facts.c', 'mark.c', 'memory.c', 'pass.c', 'pass_breaker.c',
  'pass_events.c', 'pass_mark.c', 'pass_reconcile.c', 'policy.c', 'read_policy.c', 'return_check.c',
  'rule.c', 'stall.c', 'unproven.c',
  dependencies: schema_dep, kwargs: common))

unit_tests += {
  'enforce_breaker': {'dependencies': enforce_dep},
  'enforce_pass': {'dependencies': enforce_dep},
  'enforce_return': {'dependencies': enforce_dep},
  'enforce_unproven': on_rig + {'dependencies': [enforce_dep, node_dep]},
}
