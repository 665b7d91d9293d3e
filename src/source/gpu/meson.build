schema_files += files('spec.c')
node_files += files('gpu.c', 'output.c', 'rules.c')

# The reader, and what tests it.
node_files += files('read.c')
