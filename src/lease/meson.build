lease_deps = [base64_dep, http_client_dep, slurm_dep, sqlite]
lease_dep = declare_dependency(dependencies: lease_deps, link_with: static_library('lease',
  'allocator.c', 'allocator_acquire.c', 'allocator_transfer.c', 'config.c', 'continuity.c',
  'etcd_client.c', 'guids.c', 'handoff.c', 'hook.c', 'keyset.c', 'lease.c', 'manager.c', 'note.c',
  'opensm.c', 'partition_rules.c', 'partitions.c', 'prolog.c', 'record.c', 'renewer.c', 'secrets.c',
  'state.c', 'state_import.c', 'store.c', 'store_etcd.c', 'store_sqlite.c', 'sweep.c',
  dependencies: lease_deps, kwargs: common))

test_plugins += {'failing': {
  'sources': files('../../tests/shims/failing.c'),
  'dependencies': libdl,
  'override_options': ['b_sanitize=none'],
}}
foreach name : ['lease_bench', 'lease_churn']
  test_programs += {name: {
    'sources': files('../../tests/programs' / name + '.c'),
    'dependencies': lease_dep,
  }}
endforeach
foreach name : ['lease_formats', 'lease_pool']
  unit_tests += {name: {'dependencies': lease_dep}}
endforeach
foreach name : ['lease_guids', 'lease_import', 'lease_partitions']
  fuzzers += {name: {'dependencies': lease_dep}}
endforeach
