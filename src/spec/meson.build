schema_files += files(
  'advice.c', 'changes.c', 'compile.c', 'digest.c', 'digest_values.c', 'files.c', 'globs.c',
  'gpud.c', 'keys.c', 'layers.c', 'match.c', 'merge.c', 'parse.c', 'select.c', 'selector.c',
  'shared_keys.c', 'spec.c', 'values.c', 'version.c', 'write.c',
)
node_files += files('consensus.c', 'learn.c')

foreach name : ['spec_keys', 'spec_layers', 'spec_select', 'spec_values']
  unit_tests += {name: {}}
endforeach
fuzzers += {'gpud': {}, 'hostlist': {'dependencies': base_dep}, 'spec': {}}
