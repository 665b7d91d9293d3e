checks_part = declare_dependency(dependencies: [http_server_dep, node_dep],
  sources: files('checks.c', 'reports.c', 'runner.c'))
