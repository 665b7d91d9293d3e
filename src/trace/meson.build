trace_deps = [base_dep, public_headers]
trace_dep = declare_dependency(dependencies: trace_deps, link_with: static_library('trace',
  'attempts.c', 'evidence.c', 'fields.c', 'files.c', 'group.c', 'segment.c', 'stacks.c', 'store.c',
  dependencies: trace_deps, kwargs: common))

unit_tests += {'trace_store': {'dependencies': trace_dep}}
fuzzers += {'trace_segment': {'dependencies': trace_dep}}
