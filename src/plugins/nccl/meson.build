# NCCL unloads its profiler with the last communicator, and loads it again for the next.
plugins += {'libripstop-trace-nccl': {
  'sources': files('events.c', 'plugin.c'),
  'dependencies': [public_headers, libdl],
  'gnu_symbol_visibility': 'hidden',
  'link_args': ['-Wl,-z,nodelete'],
  'install_dir': get_option('libdir') / 'ripstop',
  'install_rpath': '$ORIGIN',
}}
test_programs += {'nccl_host': {
  'sources': files('../../../tests/programs/nccl_host.c'), 'dependencies': libdl,
}}
