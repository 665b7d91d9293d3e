# Two libraries, so that a program links only the half that it uses.
http_server_deps = [base_dep, libevent, openssl]
http_server_dep = declare_dependency(dependencies: http_server_deps,
  link_with: static_library('http_server',
    'connection.c', 'listener.c', 'parse.c', 'request.c', 'server.c', 'tls.c',
    dependencies: http_server_deps, kwargs: common))

http_client_deps = [base_dep, libcurl, threads]
http_client_dep = declare_dependency(dependencies: http_client_deps,
  link_with: static_library('http_client',
    'client.c', 'transfer.c', 'url.c',
    dependencies: http_client_deps, kwargs: common))

http_dep = declare_dependency(dependencies: [schema_dep, http_server_dep, http_client_dep])

unit_tests += {'http_parse': {'dependencies': http_server_dep}}
fuzzers += {'http_request': {'dependencies': http_server_dep}}
test_programs += {'http_serve': {
  'sources': files('../../tests/programs/http_serve.c'),
  'dependencies': http_server_dep,
}}
