explain_dep = declare_dependency(dependencies: schema_dep, link_with: static_library('explain',
  'absent.c', 'answer.c', 'attempt.c', 'busy.c', 'calls.c', 'cause.c', 'diagnosis.c', 'explain.c',
  'extra.c', 'failures.c', 'members.c', 'mismatch.c', 'series.c', 'slow.c', 'stacks.c',
  'straggler.c', 'stretches.c', 'suspects.c', 'text.c', 'traced.c', 'waits.c', 'words.c',
  dependencies: schema_dep, kwargs: common))

unit_tests += {'explain_timelines': {'dependencies': explain_dep}}
fuzzers += {'explain': {'dependencies': explain_dep}}
