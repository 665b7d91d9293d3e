explain_dep = declare_dependency(dependencies: schema_dep, link_with: static_library('explain',
  'cause.c', 'explain.c', 'members.c', 'suspects.c', 'text.c', 'words.c',
  dependencies: schema_dep, kwargs: common))

unit_tests += {'explain_timelines': {'dependencies': explain_dep}}
fuzzers += {'explain': {'dependencies': explain_dep}}
