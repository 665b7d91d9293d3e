programs += {'ripstopd': {'sources': files('main.c'), 'dependencies': [agent_dep, probe_dep]}}
test_programs += {'ripstopd_with_helpers': programs['ripstopd'] + {
  'dependencies': [helper_source_dep, programs['ripstopd']['dependencies']],
}}
