schema_files += files('spec.c', 'spec_mounts.c', 'mount_name.c')
node_files += files('output.c', 'read.c', 'rules.c')
node_files += files('mounts.c', 'output_mounts.c', 'read_mounts.c', 'rules_mounts.c')
node_files += files('mountinfo.c', 'read_mount_helper.c', 'read_mount_list.c')
fuzzers += {'mountinfo': {}}
node_files += files(
  'host.c', 'latches.c', 'line.c', 'lockups.c', 'read_disks.c', 'read_memory.c', 'read_smart.c',
  'rules_disks.c', 'rules_log.c', 'rules_memory.c',
)
fuzzers += {'host_line': {}}
unit_tests += {'judge_host': on_rig}
