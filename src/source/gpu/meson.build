schema_files += files('spec.c', 'traits.c')
node_files += files(
  'gpu.c', 'learn.c', 'output.c', 'output_dcgm.c', 'output_json.c', 'output_metrics.c', 'rules.c',
  'rules_history.c', 'rules_memory.c', 'rules_nvlink.c', 'rules_rates.c', 'rules_settings.c',
  'rules_shared.c', 'rules_speed.c', 'summary.c',
)
unit_tests += {'judge_gpus': on_rig}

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
