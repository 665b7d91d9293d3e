schema_files += files('spec.c', 'spec_mounts.c', 'mount_name.c')
node_files += files('output.c', 'read.c', 'rules.c')
node_files += files('mounts.c', 'output_mounts.c', 'read_mounts.c', 'rules_mounts.c')
node_files += files('mountinfo.c', 'read_mount_helper.c', 'read_mount_list.c')
fuzzers += {'mountinfo': {}}
