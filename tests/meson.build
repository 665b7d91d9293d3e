cmocka = dependency('cmocka', required: false)
for_tests = common + {
  'include_directories': include_directories('../src', '..'),
  'build_by_default': false,
}
targets = []

foreach name, arguments : test_programs
  targets += executable(name, kwargs: for_tests + {'dependencies': node_dep} + arguments)
endforeach
foreach name, arguments : test_plugins
  targets += shared_module(name, name_prefix: '', kwargs: for_tests + arguments)
endforeach

if cmocka.found()
  foreach name, arguments : unit_tests
    needs = arguments.get('dependencies', node_dep)
    program = executable('test_' + name, 'unit' / name + '.c',
      kwargs: for_tests + arguments + {'dependencies': [cmocka, needs]})
    test(name, program, timeout: 300)
    targets += program
  endforeach
endif

if get_option('fuzz')
  foreach name, arguments : fuzzers
    executable('fuzz_' + name, 'fuzz' / name + '.c', link_args: '-fsanitize=fuzzer',
      kwargs: for_tests + {'dependencies': node_dep, 'build_by_default': true} + arguments)
  endforeach
endif

alias_target('test-programs', targets)
