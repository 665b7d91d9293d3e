programs += {'ripstop-admit': {'sources': files('main.c'), 'dependencies': admit_service_dep}}
