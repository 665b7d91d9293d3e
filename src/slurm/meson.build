slurm_dep = declare_dependency(dependencies: enforce_dep,
  link_with: static_library('slurm',
  'command.c', 'config.c', 'epilog.c', 'gate.c', 'gate_state.c', 'hook.c', 'job_table.c', 'node.c',
  'parse.c', 'parse_node.c', 'plugin.c', 'queue.c', 'stall.c',
  dependencies: enforce_dep, kwargs: common))

unit_tests += {'slurm_text': {'dependencies': slurm_dep}}
fuzzers += {'slurm_text': {'dependencies': slurm_dep}}
