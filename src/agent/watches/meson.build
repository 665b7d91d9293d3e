watches_part = declare_dependency(dependencies: [http_dep, watch_dep], sources: files(
  'listener.c', 'evidence.c', 'cpu_budget.c', 'watches.c',
))
