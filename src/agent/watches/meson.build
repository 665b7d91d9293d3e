watches_part = declare_dependency(dependencies: [http_dep, watch_dep], sources: files(
  'backlog.c', 'cpu_budget.c', 'evidence.c', 'listener.c', 'thread.c', 'watches.c',
))
