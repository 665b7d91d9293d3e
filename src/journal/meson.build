journal_deps = [schema_dep, sqlite, threads]
journal_dep = declare_dependency(dependencies: journal_deps, link_with: static_library('journal',
  'backlog.c', 'budget.c', 'database.c', 'folder.c', 'journal.c', 'open.c', 'read.c', 'sql.c',
  dependencies: journal_deps, kwargs: common))

unit_tests += {'journal': {'dependencies': journal_dep}}
test_plugins += {'full': {'sources': files('../../tests/shims/full.c')}}
