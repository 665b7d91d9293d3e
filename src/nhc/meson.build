nhc_dep = declare_dependency(dependencies: schema_dep, link_with: static_library('nhc',
  'checks.c', 'hosts.c', 'import.c', 'words.c', dependencies: schema_dep, kwargs: common))

fuzzers += {'nhc': {'dependencies': nhc_dep}}
