schema_files += files('spec.c')
node_files += files('output.c', 'read.c', 'rules.c')
