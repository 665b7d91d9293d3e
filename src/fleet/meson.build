fleet_deps = [schema_dep, journal_dep, enforce_dep, explain_dep, http_client_dep, probe_dep]
fleet_dep = declare_dependency(dependencies: fleet_deps, link_with: static_library('fleet',
  'ask.c', 'bulk.c', 'hardware.c',
  'clear.c', 'coverage.c', 'events.c', 'fold.c', 'journals.c', 'offenders.c', 'offenders_text.c',
  'ranking.c', 'ranking_row.c', 'bulk_write.c', 'page_scan.c',
  'check.c', 'diff.c', 'dry_run.c', 'effects.c', 'evidence.c', 'maintenance.c', 'marks.c',
  'outcomes.c', 'peers.c', 'push.c', 'record.c', 'skim.c', 'states.c', 'status.c', 'switches.c',
  'targets.c', 'traits.c', 'tree.c', 'verdict.c',
  'probe.c', 'probe_answers.c', 'probe_conclude.c', 'probe_rails.c', 'probe_report.c',
  'probe_rounds.c', 'probe_summary.c',
  dependencies: fleet_deps, kwargs: common))

fuzzers += {
  'fleet_answer': {'dependencies': fleet_dep},
  'fleet_bulk': {'dependencies': fleet_dep},
  'fleet_history': {'dependencies': fleet_dep},
  'fleet_nodes': {'dependencies': fleet_dep},
  'fleet_probe': {'dependencies': fleet_dep},
}
test_plugins += {'skew': {'sources': files('../../tests/shims/skew.c')}}
