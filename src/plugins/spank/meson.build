if cc.has_header('slurm/spank.h', required: get_option('slurm'))
  # Slurm has functions with the same names as ours, so the plugin exports only its entry points.
  plugins += {'spank_ripstop': {
    'sources': files('cgroup.c', 'lookup.c', 'plugin.c', 'step.c'),
    'dependencies': [policy_dep, node_dep],
    'link_args': ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map'],
    'link_depends': files('exports.map'),
    'install_dir': get_option('libdir') / 'slurm',
  }}
endif

verbs_for_tests = dependency('libibverbs', required: false)
if verbs_for_tests.found()
  test_programs += {'take_verbs': {
    'sources': files('../../../tests/programs/take_verbs.c'),
    'dependencies': verbs_for_tests,
  }}
endif
