tracer_objects = static_library('tracer_objects',
  'calls.c', 'groups.c', 'launcher.c', 'process.c', 'texts.c', 'waiting.c',
  pic: true, dependencies: libripstop_dep, kwargs: common)

# It has its own copy of libripstop's code, since the job may have loaded any version of that. It
# is never unloaded, because it has handlers for fork and exit.
libraries += {'ripstop-trace': {
  'link_whole': tracer_objects,
  'dependencies': libripstop_dep,
  'link_args': [
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map', '-Wl,-z,nodelete',
  ],
  'link_depends': files('exports.map'),
  'install_dir': get_option('libdir') / 'ripstop',
}}

test_programs += {'traced_rank': {
  'sources': files('../../tests/programs/traced_rank.c'),
  'dependencies': libripstop_dep,
  'link_with': tracer_objects,
}}
unit_tests += {'tracer_waiting': {'sources': files('waiting.c'), 'dependencies': libripstop_dep}}
