probes_part = declare_dependency(dependencies: [fleet_dep, http_server_dep, node_dep, probe_dep],
  sources: files(
    'cables.c', 'local.c', 'peers.c', 'probes.c', 'proof.c', 'requests.c', 'results.c', 'routes.c', 'schedule.c',
    'sessions.c', 'turn.c',
  ))

fuzzers += {'probe_request': {'sources': files('requests.c'), 'dependencies': [node_dep, probe_dep]}}
