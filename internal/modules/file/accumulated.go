package file

import (
	"context"
	"errors"
	"slices"
	"sync"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Accumulated collects text for a later file.managed, whose template reads it as `accumulator[NAME]`,
// or for a file.blockreplace, which adds it to its block. It needs a `require_in` or `watch_in` of that state.
type Accumulated struct {
	// Name is the accumulator's name.
	Name string `salt:"name,required"`
	// Filename is the file that the text is for.
	Filename string `salt:"filename,required"`
	// Text is the text to add, or a list of texts.
	Text []value.Value `salt:"text,required"`
	others
}

// Plan implements call.State. What it collects lasts only as long as the job, so it counts as no change.
func (a Accumulated) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	var users []string
	for _, requisite := range []string{"require_in", "watch_in"} {
		for _, item := range value.OneOrMany(env.Step.Args.At(requisite)) {
			if reference, ok := item.(*value.Dict); !ok {
				users = append(users, value.Str(item))
			} else if reference.Has("file") {
				users = append(users, value.Str(reference.At("file")))
			}
		}
	}
	switch {
	case a.Text == nil:
		return call.Plan{}, errors.New("the accumulator has no text")
	case len(users) == 0:
		return call.Plan{}, errors.New("an accumulator needs a require_in or watch_in of a file state")
	}
	accumulators(env).add(a, users)
	return call.Unchanged("Accumulator " + a.Name + " for file " + a.Filename + " was charged by text")
}

type accumulator struct {
	name  string
	texts []value.Value
	// users are the states that it was declared for.
	users []string
}

// accumulatorSet holds a job's accumulators by file.
type accumulatorSet struct {
	mutex  sync.Mutex
	byFile map[string][]*accumulator
}

type accumulatorsKey struct{}

func accumulators(env *call.Env) *accumulatorSet {
	set, _ := call.Kept(env, accumulatorsKey{}, func() (*accumulatorSet, error) {
		return &accumulatorSet{byFile: map[string][]*accumulator{}}, nil
	})
	return set
}

func (s *accumulatorSet) add(state Accumulated, users []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	all := s.byFile[state.Filename]
	at := slices.IndexFunc(all, func(held *accumulator) bool { return held.name == state.Name })
	if at < 0 {
		at = len(all)
		all = append(all, &accumulator{name: state.Name})
		s.byFile[state.Filename] = all
	}
	all[at].users = append(all[at].users, users...)
	for _, text := range state.Text {
		if !value.Contains(all[at].texts, text) {
			all[at].texts = append(all[at].texts, text)
		}
	}
}

// forTemplate returns a file's texts by accumulator, or nil.
func (s *accumulatorSet) forTemplate(path string) *value.Dict {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.byFile[path]) == 0 {
		return nil
	}
	texts := &value.Dict{}
	for _, held := range s.byFile[path] {
		texts.Set(held.name, value.ListOf(held.texts))
	}
	return texts
}

// forBlock returns the texts that were declared for a state or, if none was, all those of its file.
func (s *accumulatorSet) forBlock(path string, step *call.Step) []value.Value {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var own, all []value.Value
	for _, held := range s.byFile[path] {
		all = append(all, held.texts...)
		if step != nil && slices.Contains(held.users, step.ID) {
			own = append(own, held.texts...)
		}
	}
	if own == nil {
		return all
	}
	return own
}
