alarms_part = declare_dependency(dependencies: [alarm_dep, libevent], sources: files(
  'alarms.c', 'config.c', 'pushgateway.c',
))
