node_files += files(
  'metrics.c', 'node_exporter.c', 'pcie.c', 'ports.c', 'series.c',
)

unit_tests += {'render_metrics': {}}
