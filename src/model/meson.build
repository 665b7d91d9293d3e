schema_files += files(
  'code.c', 'counter.c', 'event.c', 'finding.c', 'finding_json.c', 'probe_json.c', 'snapshot.c', 'topology.c',
)
