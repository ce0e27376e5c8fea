library_sources += files(
  'cell.c',
  'driver.c',
)
