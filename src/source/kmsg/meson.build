schema_files += files('spec.c')
node_files += files('output.c')
node_files += files(
  'addresses.c', 'latches.c', 'line.c', 'line_parse.c',
  'lines_linux.c', 'lines_nvidia.c', 'read.c', 'rules.c',
)

unit_tests += {'judge_kernel': on_rig, 'kernel_lines': on_rig}
fuzzers += {'kernel_line': {}}
