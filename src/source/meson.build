schema_files += files('schemas.c')
