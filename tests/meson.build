subdir('unit')
subdir('api')
subdir('fuzz')
alias_target('unit-tests', unit_tests)
