# Before glibc 2.34, timer_create is in librt.
run_deps = [
  watch_dep, libripstop_dep, client_dep, explain_dep, policy_dep,
  cc.find_library('rt', required: false),
]
run_dep = declare_dependency(dependencies: run_deps,
  link_with: static_library('run',
    'agent.c', 'beat_socket.c', 'command.c', 'descendants.c', 'file_poll.c', 'heartbeat.c',
    'init.c', 'monitor.c', 'output.c', 'ranks.c', 'run.c', 'say.c', 'stream.c', 'trace_setup.c',
    'ras.c', 'ras_report.c', 'watcher.c',
    dependencies: run_deps, kwargs: common))
fuzzers += {'ras_report': {'sources': files('ras_report.c'), 'dependencies': base_dep}}
