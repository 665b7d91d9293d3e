schema_files += files('spec.c')
node_files += files('output.c')
node_files += files('rules.c')
