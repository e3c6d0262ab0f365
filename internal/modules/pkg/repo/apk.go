package repo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"brine/internal/host/linefile"
	"brine/internal/lang/value"
)

const apkRepositories = "/etc/apk/repositories"

// apkStore keeps each repository as a line.
type apkStore struct{}

func (apkStore) list() (*value.Dict, error) {
	lines, err := readLines(apkRepositories)
	all := &value.Dict{}
	for _, line := range slices.DeleteFunc(lines, isRemark) {
		all.Set(strings.TrimSpace(line), value.DictOf("file", apkRepositories))
	}
	return all, err
}

func (s apkStore) get(name string) (*value.Dict, error) {
	all, err := s.list()
	description, _ := all.At(name).(*value.Dict)
	return description, err
}

func (s apkStore) put(state Managed) (edit, error) {
	if !state.enabled() {
		return s.drop(state.Name)
	}
	if strings.Contains(state.Name, "\n") || !strings.Contains(state.Name, "/") {
		return edit{}, fmt.Errorf("%q is not the address of a repository", state.Name)
	}
	if found, err := s.get(state.Name); found != nil || err != nil {
		return edit{}, err
	}
	lines, err := readLines(apkRepositories)
	return edit{files: map[string]string{apkRepositories: linefile.Join(append(lines, state.Name))}}, err
}

func (s apkStore) drop(name string) (edit, error) {
	if found, err := s.get(name); found == nil {
		return edit{}, err
	}
	lines, err := readLines(apkRepositories)
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == name })
	return edit{files: map[string]string{apkRepositories: cmp.Or(linefile.Join(lines), "\n")}}, err
}
