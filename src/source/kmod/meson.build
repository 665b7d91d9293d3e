schema_files += files('spec.c')
node_files += files('kmod.c', 'learn.c', 'output.c', 'read.c', 'rules.c')
