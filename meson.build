project('ripstop', 'c', version: '0.1.0', meson_version: '>=0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DRIPSTOP_VERSION="@0@"'.format(meson.project_version()),
  '-DLIBRARY_FOLDER="@0@"'.format(get_option('prefix') / get_option('libdir') / 'ripstop'),
  cc.get_supported_arguments(
    '-Wshadow', '-Wformat=2', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wundef',
    '-Wno-unused-parameter', '-Wno-missing-field-initializers', '-Wno-format-nonliteral',
    '-fstack-protector-strong'),
  language: 'c')
# Linux 5.3 gave it this number on every architecture. An older kernel answers ENOSYS.
if not cc.has_header_symbol('sys/syscall.h', 'SYS_pidfd_open')
  add_project_arguments('-DSYS_pidfd_open=434', language: 'c')
endif
add_project_link_arguments('-Wl,-z,relro,-z,now', language: 'c')

threads = dependency('threads')
libdl = cc.find_library('dl', required: false)
jansson = dependency('jansson', version: '>=2.13')
libyaml = dependency('yaml-0.1')
libmnl = dependency('libmnl')
sqlite = dependency('sqlite3', version: '>=3.26')
libcurl = dependency('libcurl', version: '>=7.61')
openssl = dependency('openssl', version: '>=1.1.1')
libevent = dependency('libevent_core')

# Headers are included as "folder/name.h", and so never shadow the system's.
common = {
  'include_directories': include_directories('src'),
  'implicit_include_directories': false,
}

# Each folder adds to these, as name: {keyword arguments}. Meson builds a target in the folder that
# declares it, so they are declared below, which puts the programs directly into build/.
programs = {}
libraries = {}
plugins = {}
plugin_scripts = [] # files that go beside the plugins
unit_tests = {}     # tests/unit/NAME.c
fuzzers = {}        # tests/fuzz/NAME.c
test_programs = {}  # what the end-to-end tests and the benchmarks run
test_plugins = {}   # what they preload

subdir('src/base')

# The sources and their engines call each other through source/table.h, so they are built together,
# in the table's two halves. A test that names no dependencies gets node_dep.
schema_files = [] # findings, specs, and what each source declares
node_files = []   # what reads, judges and shows a node
foreach folder : [
  'model', 'spec', 'reader', 'inventory', 'judge', 'render', 'source',
  'source/rdma',
  'source/pcie',
  'source/kmod',
  'source/kmsg',
  'source/gpu',
  'source/host',
  'source/probe',
  'source/report',
  'source/history',
]
  subdir('src' / folder)
endforeach
schema_dep = declare_dependency(dependencies: base_dep,
  link_with: static_library('schema', schema_files, dependencies: base_dep, kwargs: common))
node_deps = [schema_dep, libmnl, threads, libdl]
node_dep = declare_dependency(dependencies: node_deps,
  link_with: static_library('node', node_files, dependencies: node_deps, kwargs: common))

foreach folder : [
  'lib', 'tracer', 'trace', 'enforce', 'explain', 'pairing', 'probe', 'policy', 'journal', 'watch',
  'http', 'client', 'render/html',
  'ticket', 'nhc', 'alarm', 'slurm', 'kube', 'run', 'fleet', 'lease', 'lease/service', 'admit', 'admit/service',
  'plugins/pmix', 'plugins/spank', 'plugins/torch', 'plugins/nccl', 'plugins/mpi',
  'agent/alarms', 'agent/watches', 'agent/probes', 'agent/enforcer', 'agent/checks', 'agent',
  'cmd/ripstop', 'cmd/ripstopd', 'cmd/ripstopd-checks', 'cmd/ripstop-fleet', 'cmd/ripstop-lease',
  'cmd/ripstop-admit', 'cmd/ripstop-journal',
]
  subdir('src' / folder)
endforeach

built = {}
foreach name, arguments : libraries
  built += {name: shared_library(name, install: true, kwargs: common + arguments)}
endforeach
foreach name, arguments : plugins
  library = name == 'libripstop-pmix' ? built['ripstop'] : []
  shared_module(name, name_prefix: '', install: true, kwargs: common + arguments,
    link_with: name.startswith('libripstop-trace-') ? built['ripstop-trace'] : library)
endforeach
foreach script : plugin_scripts
  configure_file(input: script, output: '@PLAINNAME@', copy: true,
    install_dir: get_option('libdir') / 'ripstop')
endforeach
foreach name, arguments : programs
  executable(name, install: true, kwargs: common + arguments)
endforeach
install_symlink('ripstop-gate', pointing_to: 'ripstop', install_dir: get_option('bindir'))

subdir('deploy')
subdir('man')
if get_option('tests')
  subdir('tests')
endif
