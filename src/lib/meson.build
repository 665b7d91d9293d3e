public_headers = declare_dependency(include_directories: include_directories('../../include'))

# Without a PLT, a beat is one jump shorter.
libripstop_objects = static_library('ripstop_objects',
  'alert.c', 'attach.c', 'call.c', 'deferred_register.c', 'identity.c', 'session.c', 'strerror.c',
  'watch.c',
  c_args: cc.get_supported_arguments('-fno-plt'), pic: true,
  dependencies: [public_headers, threads], kwargs: common)
libripstop_dep = declare_dependency(
  dependencies: [public_headers, threads], link_with: libripstop_objects)

# It is never unloaded, since its mappings and its fork handler last as long as the process.
libraries += {'ripstop': {
  'link_whole': libripstop_objects,
  'dependencies': threads,
  'version': '1.0.0',
  'link_args': [
    '-Wl,--version-script=' + meson.current_source_dir() / 'libripstop.map', '-Wl,-z,nodelete',
  ],
  'link_depends': files('libripstop.map'),
}}

install_headers('../../include/ripstop.h')
configure_file(input: 'ripstop.pc.in', output: 'ripstop.pc',
  install_dir: get_option('libdir') / 'pkgconfig',
  configuration: {
    'prefix': get_option('prefix'),
    'libdir': get_option('libdir'),
    'includedir': get_option('includedir'),
    'version': meson.project_version(),
  })

test_programs += {'puppet': {
  'sources': files('../../tests/programs/puppet.c'), 'dependencies': libripstop_dep,
}}
