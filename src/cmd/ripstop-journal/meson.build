programs += {'ripstop-journal': {'sources': files('main.c'), 'dependencies': journal_dep}}
