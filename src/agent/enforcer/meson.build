enforcer_part = declare_dependency(
  dependencies: [http_dep, slurm_dep, kube_dep],
  sources: files('enforcer.c', 'hold_down.c', 'report.c', 'return_probe.c', 'stalls.c', 'scheduler_sync.c'))
