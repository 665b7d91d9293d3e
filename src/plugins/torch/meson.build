plugins += {'libripstop-trace-torch': {
  'sources': files('backend.c', 'join.c', 'lines.c', 'plugin.c', 'python.c', 'recorder.c',
    'stacks.c', 'waiting.c'),
  'dependencies': [base_dep, public_headers, threads, libdl],
  'gnu_symbol_visibility': 'hidden',
  'link_args': ['-Wl,--exclude-libs,ALL', '-Wl,-z,nodelete'],
  'install_dir': get_option('libdir') / 'ripstop',
  'install_rpath': '$ORIGIN',
}}
plugin_scripts += files('ripstop_torch.py', 'sitecustomize.py', 'usercustomize.py')

unit_tests += {'torch_backend': {
  'sources': files('backend.c'), 'dependencies': [base_dep, public_headers],
}}
# qemu-user, which runs the tests of another architecture, has no process_vm_readv.
if host_machine.cpu_family() == build_machine.cpu_family()
  unit_tests += {'torch_recorder': {
    'sources': files('recorder.c'), 'dependencies': [base_dep, threads],
  }}
endif
fuzzers += {'python_lines': {'sources': files('lines.c'), 'dependencies': []}}
