# NCCL unloads its profiler with the last communicator, and loads it again for the next.
# The soname lets an NCCL that takes no path find the plugin, once ripstop_torch.py has loaded it.
plugins += {'libripstop-trace-nccl': {
  'sources': files('events.c', 'plugin.c'),
  'dependencies': [public_headers, libdl],
  'gnu_symbol_visibility': 'hidden',
  'link_args': ['-Wl,-z,nodelete', '-Wl,-soname,libripstop-trace-nccl.so'],
  'install_dir': get_option('libdir') / 'ripstop',
  'install_rpath': '$ORIGIN',
}}
test_programs += {'nccl_host': {
  'sources': files('../../../tests/programs/nccl_host.c'), 'dependencies': libdl,
}}
