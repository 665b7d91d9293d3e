history_rules = files(
  'history/causes.c', 'history/hardware.c', 'history/offences.c', 'history/renumbering.c',
  'history/relinks.c', 'history/sightings.c')
agent_dep = declare_dependency(
  sources: files(
    'agent.c', 'api.c', 'bodies.c', 'committer.c', 'config.c', 'damage.c', 'dry_run.c',
    'far_ends.c', 'file_worker.c', 'judging.c', 'maintenance.c', 'notify.c', 'offload.c',
    'part_api.c', 'parts.c', 'preflight.c', 'pull.c', 'queue.c', 'reads.c', 'recorder.c',
    'reload.c', 'rights.c', 'routes_control.c', 'routes_read.c', 'routes_spec.c', 'spank.c',
    'spec_files.c', 'spec_updates.c', 'spec_version.c', 'specs.c', 'status.c', 'status_note.c',
    'sweeps.c', 'timer.c', 'tls_reload.c', 'token.c',
    'history/history.c', 'history/runs.c',
  ) + history_rules,
  dependencies: [
    node_dep, journal_dep, http_dep, client_dep, node_dep, libevent, threads,
    alarms_part, watches_part, enforcer_part, checks_part, probes_part,
  ])

unit_tests += {'history': {'sources': history_rules, 'dependencies': [node_dep, journal_dep]}}
fuzzers += {'outages': {'sources': history_rules, 'dependencies': [node_dep, journal_dep]}}
fuzzers += {'agent_config': {
  'sources': files('config.c'),
  'dependencies': [schema_dep, http_dep, client_dep],
}}
