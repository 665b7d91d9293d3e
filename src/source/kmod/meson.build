schema_files += files('spec.c')
node_files += files('learn.c', 'output.c')
node_files += files('rules.c')
