schema_files += files('traits.c', 'spec.c')
node_files += files('learn.c', 'output.c')
node_files += files(
  'read.c', 'rules.c', 'rules_errors.c',
  'rules_gpus.c', 'rules_links.c', 'rules_settings.c',
)

unit_tests += {'judge_pcie': on_rig}
fuzzers += {'pci': {}}
