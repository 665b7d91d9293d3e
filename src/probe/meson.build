probe_files = files(
  'endpoint.c', 'helper.c', 'node.c', 'report.c', 'session.c', 'setup.c', 'wire.c',
)
# Only the headers are needed: a helper process loads the library.
has_verbs = cc.has_header_symbol('infiniband/verbs.h', '_ibv_query_gid_ex')
if has_verbs
  probe_files += files(
    'verbs_address.c', 'verbs_connect.c', 'verbs_echo.c', 'verbs_open.c', 'verbs_pings.c',
    'verbs_queue.c', 'verbs_writes.c',
  )
else
  warning('infiniband/verbs.h of rdma-core 32 or later is missing, so a probe will test no port')
  probe_files += files('verbs_absent.c')
endif
probe_deps = [pairing_dep, node_dep]
probe_dep = declare_dependency(dependencies: probe_deps,
  link_with: static_library('probe', probe_files, dependencies: probe_deps, kwargs: common))

if has_verbs
  test_plugins += {'verbs': {'sources': files('../../tests/shims/verbs.c')}}
endif
unit_tests += {'probe_endpoint': {'dependencies': probe_dep}}
fuzzers += {'probe_endpoint': {'dependencies': probe_dep}}
