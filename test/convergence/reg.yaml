not_convergent:
  reg.*: needs Windows; test/windows holds them to the rules under Wine
