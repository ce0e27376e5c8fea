subdir('unit')
if not is_windows
  subdir('api')
  subdir('fuzz')
endif
alias_target('unit-tests', unit_tests)
