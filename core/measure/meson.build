subdir('compare')
subdir('metrics')
