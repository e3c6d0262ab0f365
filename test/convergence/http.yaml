not_convergent:
  http.*: makes its request on every run
