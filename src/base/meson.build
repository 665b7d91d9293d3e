base_deps = [jansson, libyaml]
base_dep = declare_dependency(dependencies: base_deps, link_with: static_library('base',
  'answer.c', 'array.c', 'base64.c', 'buf.c', 'child.c', 'cli.c', 'clock.c', 'error.c', 'file.c',
  'hash.c', 'hostlist.c', 'json.c', 'log.c', 'metrics.c', 'root.c', 'spawn.c', 'strlist.c',
  'subprocess.c', 'table.c', 'text.c', 'units.c', 'yaml_diff.c', 'yaml_parse.c', 'yaml_typed.c',
  'yaml_value.c', 'yaml_warn.c',
  dependencies: base_deps, kwargs: common))

unit_tests += {'base_values': {'dependencies': base_dep}}
unit_tests += {'base_yaml': {'dependencies': base_dep}}
fuzzers += {'child_answer': {'dependencies': base_dep}}
