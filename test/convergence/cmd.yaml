not_convergent:
  cmd.*: runs a command on every run, or whenever a watched state changes
