alarm_deps = [schema_dep, http_client_dep]
alarm_dep = declare_dependency(dependencies: alarm_deps,
  link_with: static_library('alarm',
  'alarm.c', 'endpoint.c', 'outbox.c', 'receiver.c', 'table.c', 'table_notify.c', 'table_store.c',
  dependencies: alarm_deps, kwargs: common))

unit_tests += {'alarm_table': {'dependencies': alarm_dep}}
