programs += {'ripstop-fleet': {
  'sources': files('commands.c', 'main.c', 'options.c', 'probe.c', 'push.c', 'schedulers.c'),
  'dependencies': [fleet_dep, render_html_dep, kube_dep, slurm_dep],
}}
