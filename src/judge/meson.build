node_files += files(
  'evaluation.c', 'held.c', 'judge.c', 'latch.c', 'memory.c', 'memory_json.c', 'memory_unknown.c', 'meter.c',
  'state.c', 'state_json.c',
)

on_rig = {'sources': files('../../tests/campaign/rig.c')}
foreach name : ['judge_learnt', 'judge_memory', 'judge_normal', 'judge_sources', 'judge_time']
  unit_tests += {name: on_rig}
endforeach
fuzzers += {'judge_memory': on_rig}
test_programs += {'campaign': {'sources': on_rig['sources'] + files(
  '../../tests/campaign/faults.c', '../../tests/campaign/harmless.c',
  '../../tests/campaign/lent.c', '../../tests/campaign/main.c', '../../tests/campaign/play.c')}}
