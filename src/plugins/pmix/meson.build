pmix = dependency('pmix', version: '>=4', required: get_option('pmix'), include_type: 'system')

if pmix.found()
  # It uses only the headers, since a preload must not bring a second libpmix into the job.
  plugins += {'libripstop-pmix': {
    'sources': files('monitors.c', 'preload.c'),
    'dependencies': [pmix.partial_dependency(compile_args: true), public_headers, threads, libdl],
    'gnu_symbol_visibility': 'hidden',
    'install_dir': get_option('libdir') / 'ripstop',
    'install_rpath': '$ORIGIN/..',
  }}
  foreach name : ['pmix_host', 'pmix_job']
    test_programs += {name: {
      'sources': files('../../../tests/programs' / name + '.c'), 'dependencies': [pmix, threads],
    }}
  endforeach
endif
