node_files += files(
  'history.c', 'read.c', 'pci_config.c', 'read_bus.c', 'read_devices.c',
  'read_capacity.c', 'read_identity.c', 'read_namespaces.c',
  'read_pkeys.c', 'read_publish.c', 'read_turns.c', 'read_unserved.c', 'subjects.c',
)

node_files += files('inventory.c', 'severity.c', 'unresponsive.c')
