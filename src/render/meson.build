node_files += files(
  'report_json.c', 'report_text.c', 'style.c', 'topology.c', 'traffic.c',
)
