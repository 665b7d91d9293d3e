client_dep = declare_dependency(dependencies: schema_dep, link_with: static_library('client',
  'client.c', 'reply.c',
  dependencies: base_dep, kwargs: common))

fuzzers += {'agent_reply': {'dependencies': client_dep}}
test_programs += {'http_ask': {
  'sources': files('../../tests/programs/http_ask.c'),
  'dependencies': [client_dep, http_client_dep],
}}
