programs += {'ripstop-fleet': {
  'sources': files('clear.c', 'commands.c', 'history.c', 'main.c', 'options.c', 'probe.c', 'push.c', 'schedulers.c'),
  'dependencies': [fleet_dep, render_html_dep, kube_dep, slurm_dep],
}}
