policy_deps = [schema_dep, public_headers]
policy_dep = declare_dependency(dependencies: policy_deps, link_with: static_library('policy',
  'job.c', 'job_trace.c', 'marks.c', 'names.c', 'policy.c', 'ports.c', 'read.c', 'share.c',
  'show.c', 'trace_env.c',
  dependencies: policy_deps, kwargs: common))

unit_tests += {'policy': {'dependencies': policy_dep}}
fuzzers += {'policy': {'dependencies': policy_dep}}
