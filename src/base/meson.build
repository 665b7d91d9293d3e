base_deps = [jansson, libyaml]
base_dep = declare_dependency(dependencies: base_deps, link_with: static_library('base',
  'answer.c', 'array.c', 'buf.c', 'child.c', 'cli.c', 'clock.c', 'error.c', 'file.c',
  'hash.c', 'hostlist.c', 'json.c', 'json_scan.c',
  'log.c', 'metrics.c', 'random.c', 'root.c', 'spawn.c', 'strlist.c',
  'subprocess.c', 'table.c', 'text.c', 'units.c', 'when.c', 'when_words.c', 'yaml_diff.c',
  'yaml_mistakes.c', 'yaml_parse.c', 'yaml_value.c', 'yaml_warn.c',
  dependencies: base_deps, kwargs: common))
# Separate, so that `ripstop` and the plugins do not load OpenSSL.
base64_deps = [base_dep, openssl]
base64_dep = declare_dependency(dependencies: base64_deps,
  link_with: static_library('base64', 'base64.c', dependencies: base64_deps, kwargs: common))

unit_tests += {'base_values': {'dependencies': base_dep}}
unit_tests += {'base_yaml': {'dependencies': base_dep}}
unit_tests += {'base_when': {'dependencies': base_dep}}
fuzzers += {'json_scan': {'dependencies': base_dep}}
fuzzers += {'when': {'dependencies': base_dep}}
fuzzers += {'child_answer': {'dependencies': base_dep}}
