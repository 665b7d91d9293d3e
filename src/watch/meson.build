watch_deps = [schema_dep, public_headers]
watch_dep = declare_dependency(dependencies: watch_deps, link_with: static_library('watch',
  'client.c', 'alert_batch.c', 'exits.c', 'lifecycle.c', 'notice.c', 'proc.c', 'quota.c',
  'registry.c', 'requests.c', 'review.c', 'watch.c',
  dependencies: watch_deps, kwargs: common))

unit_tests += {'watch_deadlines': {'dependencies': watch_dep}}
fuzzers += {'watch_protocol': {'dependencies': watch_dep}}
