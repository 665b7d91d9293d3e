schema_files += files('schemas.c')
node_files += files('sources.c')
