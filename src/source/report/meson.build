schema_files += files('spec.c')
node_files += files('read.c', 'output.c')
node_files += files('held.c', 'rules.c')

unit_tests += {'judge_held': on_rig}
