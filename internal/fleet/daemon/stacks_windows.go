package daemon

// KeepStacks is for a master, which does not run here.
func KeepStacks() {}
