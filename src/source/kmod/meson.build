schema_files += files('spec.c')
node_files += files('kmod.c', 'read.c', 'learn.c', 'output.c')
node_files += files('rules.c')
