watch_deps = [threads, schema_dep, trace_dep]
watch_dep = declare_dependency(dependencies: watch_deps, link_with: static_library('watch',
  'alert_batch.c', 'client.c', 'exits.c', 'lifecycle.c', 'notice.c', 'proc.c', 'proc_pool.c',
  'quota.c', 'record.c', 'registry.c', 'requests.c', 'review.c', 'schedule.c', 'traces.c',
  'update.c', 'watch.c',
  dependencies: watch_deps, kwargs: common))

unit_tests += {'watch_deadlines': {'dependencies': watch_dep}}
fuzzers += {'watch_protocol': {'dependencies': watch_dep}}
