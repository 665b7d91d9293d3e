schema_files += files('conclusion.c', 'spec.c')
node_files += files('findings.c', 'hooks.c')
