admit_deps = [base64_dep, policy_dep]
admit_dep = declare_dependency(dependencies: admit_deps, link_with: static_library('admit',
  'patch.c', 'pod_trace.c', 'review.c', dependencies: admit_deps, kwargs: common))

fuzzers += {'review': {'dependencies': admit_dep}}
test_programs += {'admit_nothing': {
  'sources': files('../../tests/programs/admit_nothing.c'),
  'dependencies': http_server_dep,
}}
