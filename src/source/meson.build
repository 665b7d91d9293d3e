schema_files += files('schemas.c', 'traits.c')
node_files += files('sources.c')
