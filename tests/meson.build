subdir('unit')
subdir('api')
alias_target('unit-tests', unit_tests)
