lease_service_deps = [lease_dep, http_server_dep, alarm_dep, threads]
lease_service_dep = declare_dependency(dependencies: lease_service_deps,
  link_with: static_library('lease_service',
    'alarms.c', 'service.c',
    dependencies: lease_service_deps, kwargs: common))
