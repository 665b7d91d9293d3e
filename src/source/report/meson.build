schema_files += files('spec.c')
node_files += files('read.c', 'output.c')
node_files += files('rules.c')
