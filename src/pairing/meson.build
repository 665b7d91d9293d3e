pairing_dep = declare_dependency(dependencies: schema_dep, link_with: static_library('pairing',
  'blame.c', 'plan.c', dependencies: schema_dep, kwargs: common))

unit_tests += {'probe_plan': {'dependencies': pairing_dep}}
