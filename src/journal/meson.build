journal_deps = [schema_dep, sqlite, threads]
journal_dep = declare_dependency(dependencies: journal_deps, link_with: static_library('journal',
  'backlog.c', 'batch.c', 'budget.c', 'database.c', 'file.c', 'folder.c', 'journal.c', 'loss.c',
  'offline.c', 'outage.c', 'outage_list.c', 'outages.c', 'pages.c', 'read.c', 'rollback.c', 'select.c',
  'sql.c', 'store.c', 'writer.c',
  dependencies: journal_deps, kwargs: common))

foreach name : ['journal_commits', 'journal_damage', 'journal_limits']
  unit_tests += {name: {'dependencies': journal_dep}}
endforeach
unit_tests += {'journal_turns': {'dependencies': journal_dep, 'link_args': '-Wl,--wrap=clock_gettime'}}
test_plugins += {'full': {'sources': files('../../tests/shims/full.c')},
  'slow_sync': {'sources': files('../../tests/shims/slow_sync.c')}}
