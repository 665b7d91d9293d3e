node_files += files(
  'capture.c', 'helper.c', 'helper_locks.c', 'helper_main.c', 'helpers.c',
  'netlink.c', 'node.c', 'pool.c', 'source_unit.c', 'stalls.c', 'tree.c', 'values.c', 'wakeups.c',
)

foreach name : ['count', 'hang', 'unkillable']
  test_plugins += {name: {'sources': files('../../tests/shims' / name + '.c')}}
endforeach
unit_tests += {'node_formats': {}}
fuzzers += {'sysfs': {}, 'netlink': {}}
test_programs += {'read_files': {'sources': files('../../bench/read_files.c'), 'dependencies': []}}

# Links a test's source, which uses helper processes, into a copy of a program.
helper_source_dep = declare_dependency(sources: files('../../tests/programs/helper_source.c'))
