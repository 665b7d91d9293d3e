programs += {'ripstop-lease': {
  'sources': files(
    'context.c', 'guids.c', 'leases.c', 'main.c', 'serve.c', 'slurm.c', 'transfer.c',
  ),
  'dependencies': [lease_dep, lease_service_dep, node_dep],
}}
