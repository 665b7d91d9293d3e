schema_files += files(
  'code.c', 'counter.c', 'event.c', 'event_filter.c', 'finding.c', 'finding_json.c', 'history.c',
  'probe_json.c', 'snapshot.c', 'topology.c',
)
