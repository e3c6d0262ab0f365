not_convergent:
  win_path.*: needs Windows; test/windows holds them to the rules under Wine
