foreach header, what : {'lldpctl.h': 'Ethernet', 'infiniband/mad.h': 'InfiniBand'}
  if not cc.has_header(header)
    warning('@0@ is missing, so far ends on @1@ will be unknown'.format(header, what))
  endif
endforeach

schema_files += files('traits.c', 'spec.c')
node_files += files('learn.c', 'learn_devices.c', 'learn_settings.c', 'learn_survey.c')
node_files += files(
  'output.c', 'output_json.c', 'output_metrics.c', 'output_node_exporter.c', 'output_top.c',
)
node_files += files(
  'read.c', 'read_cables.c', 'read_counters.c', 'read_eeprom.c', 'read_eswitch.c', 'read_ethtool.c',
  'read_folders.c', 'read_lent.c',
  'read_job_name.c', 'read_lldp.c', 'read_netdev.c', 'read_port.c', 'read_rate.c',
  'read_resources.c', 'read_smp.c', 'rules_adapters.c', 'rules_cables.c', 'rules_counters.c',
  'rules_devices.c', 'rules_flaps.c', 'rules_groups.c', 'rules_names.c', 'rules_detached.c',
  'rules.c', 'rules_history.c',
  'rules_ports.c', 'rules_roce.c', 'rules_settle.c',
)

unit_tests += {'judge_ports': on_rig, 'node_job_name': {}}
