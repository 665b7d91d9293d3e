node_files += files(
  'json_writer.c', 'metrics.c', 'report_json.c', 'report_text.c', 'series.c', 'style.c',
  'topology.c',
)

unit_tests += {'render_metrics': {}}
