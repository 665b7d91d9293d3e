schema_files += files(
  'clears.c', 'code.c', 'counter.c', 'event.c', 'event_filter.c', 'finding.c', 'finding_json.c',
  'history.c', 'probe.c', 'probe_json.c', 'serial.c', 'snapshot.c', 'topology.c',
)
