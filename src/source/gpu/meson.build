schema_files += files('spec.c')
node_files += files('gpu.c', 'output.c', 'rules.c')

# The reader, and what tests it.
node_files += files(
  'parts.c', 'read.c', 'read_attempt.c', 'read_helper.c', 'read_nvlinks.c', 'read_nvml.c',
  'read_values.c',
)
fuzzers += {'gpu_parts': {}}
# The demo uses this stand-in for NVML too.
test_plugins += {'nvml': {
  'sources': files('../../../tests/shims/nvml.c'), 'dependencies': threads, 'build_by_default': true,
}}
