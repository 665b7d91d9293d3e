node_files += files(
  'capture.c', 'netlink.c', 'node.c', 'pool.c', 'stalls.c', 'tree.c', 'values.c', 'wakeups.c',
)

foreach name : ['count', 'hang']
  test_plugins += {name: {'sources': files('../../tests/shims' / name + '.c')}}
endforeach
unit_tests += {'node_formats': {}}
fuzzers += {'sysfs': {}, 'netlink': {}}
test_programs += {'read_files': {'sources': files('../../bench/read_files.c'), 'dependencies': []}}
