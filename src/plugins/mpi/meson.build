# It is loaded into every process of a traced job, so it needs only libc, even in a sanitized build.
plugins += {'libripstop-trace-mpi': {
  'sources': files('calls.c', 'comms.c', 'functions.c', 'library.c'),
  'dependencies': [public_headers, threads, libdl],
  'gnu_symbol_visibility': 'hidden',
  'override_options': ['b_sanitize=none'],
  'install_dir': get_option('libdir') / 'ripstop',
}}
