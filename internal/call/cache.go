package call

// Observed returns what look found, and calls it again only after the job has changed the machine.
// key should be of a type private to the caller, as with context keys. Errors are not remembered.
func Observed[T any](env *Env, key any, look func() (T, error)) (T, error) {
	return remember(env.shared, &env.shared.observed, key, look)
}

// Existing is Observed for what was read from files that exist, and so outlasts a change that only adds files.
func Existing[T any](env *Env, key any, read func() (T, error)) (T, error) {
	return remember(env.shared, &env.shared.existing, key, read)
}

// Kept returns what create made, which is kept for the rest of the job.
func Kept[T any](env *Env, key any, create func() (T, error)) (T, error) {
	return remember(env.shared, &env.shared.kept, key, create)
}

// Changed says that the machine may have changed, and drops what was Observed. The engine calls it
// after each Apply, and Call after each function that is not read-only. An Apply that looks
// at its own work calls it first.
func (e *Env) Changed() {
	e.shared.mutex.Lock()
	defer e.shared.mutex.Unlock()
	e.shared.observed, e.shared.existing = map[any]any{}, map[any]any{}
}

// Added is Changed for a change that made new files and altered none.
func (e *Env) Added() {
	e.shared.mutex.Lock()
	defer e.shared.mutex.Unlock()
	e.shared.observed = map[any]any{}
}

// remember stores into the table that it first saw, so a look that overlapped a change is dropped with that table.
func remember[T any](shared *jobShared, current *map[any]any, key any, create func() (T, error)) (T, error) {
	shared.mutex.Lock()
	table := *current
	held, ok := table[key]
	shared.mutex.Unlock()
	if ok {
		return held.(T), nil
	}
	made, err := create()
	if err != nil {
		return made, err
	}
	shared.mutex.Lock()
	defer shared.mutex.Unlock()
	if held, ok := table[key]; ok {
		return held.(T), nil
	}
	table[key] = made
	return made, nil
}
