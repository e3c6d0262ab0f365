// Package grains gathers facts about this machine. Each group of facts is gathered when one of them is first read.
package grains

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"brine/internal/config"
	"brine/internal/lang/value"
)

// A probe that hangs, such as a DNS query, must not hold up a job for long.
const probeTimeout = 3 * time.Second

// Set is the grains of this machine. It is safe for concurrent use; callers must not change what it returns.
type Set struct {
	config  *config.Config
	id      string
	custom  Custom
	current atomic.Pointer[snapshot]
}

type snapshot struct {
	// static holds the grains file and the `grains` setting, which win over what is detected.
	static *value.Dict
	groups []group
	// custom wins over what is detected, and loses to static. It may be nil.
	custom func() *value.Dict
}

// Custom makes further grains from the others.
type Custom func(core value.Source) *value.Dict

type group struct {
	names  []string
	gather func() *value.Dict
}

// New returns the grains of the minion with the given settings and id. custom may be nil.
func New(settings *config.Config, id string, custom Custom) (*Set, error) {
	set := &Set{config: settings, id: id, custom: custom}
	return set, set.Refresh(context.Background())
}

// File is where grains.setval and its kin keep a minion's own grains.
func File(settings *config.Config) string {
	return settings.Path("grains")
}

type grainSettings struct {
	Grains    *value.Dict `salt:"grains"`
	DeepMerge bool        `salt:"grains_deep_merge"`
	FQDNs     bool        `salt:"enable_fqdns_grains" default:"true"`
	GPUs      bool        `salt:"enable_gpu_grains" default:"true"`
}

// Refresh forgets what was gathered, and reads the grains file again.
func (s *Set) Refresh(context.Context) error {
	settings, err := config.Section[grainSettings](s.config)
	if err != nil {
		return err
	}
	_, static, err := config.ReadDict(File(s.config))
	if err != nil {
		return err
	}
	if settings.DeepMerge {
		value.MergeInto(static, settings.Grains.Clone(), false)
	} else {
		static.Update(settings.Grains)
	}
	next := &snapshot{static: static}
	add := func(names string, gather func() *value.Dict) {
		next.groups = append(next.groups, group{strings.Fields(names), sync.OnceValue(gather)})
	}
	add("id master server_id saltversion saltversioninfo brineversion saltpath pythonversion pythonexecutable pythonpath", s.identity)
	addMachine(add, settings)
	add("fqdn host domain", hostNames)
	add("fqdn_ip4 fqdn_ip6", hostAddresses)
	add("fqdns", func() *value.Dict { return reverseNames(settings.FQDNs) })
	add("ipv4 ipv6 ip_interfaces ip4_interfaces ip6_interfaces hwaddr_interfaces", interfaces)
	if s.custom != nil {
		core := *next
		next.custom = sync.OnceValue(func() *value.Dict { return s.custom(&core) })
	}
	s.current.Store(next)
	return nil
}

// Get returns one grain.
func (s *Set) Get(name string) (value.Value, bool) {
	return s.current.Load().Get(name)
}

// Entries returns every grain.
func (s *Set) Entries() []value.Entry {
	return s.current.Load().Entries()
}

func (s *snapshot) added() *value.Dict {
	if s.custom == nil {
		return nil
	}
	return s.custom()
}

func (s *snapshot) Get(name string) (value.Value, bool) {
	if grain, ok := s.static.Get(name); ok {
		return grain, true
	}
	if grain, ok := s.added().Get(name); ok {
		return grain, true
	}
	for _, group := range s.groups {
		if slices.Contains(group.names, name) {
			return group.gather().Get(name)
		}
	}
	return nil, false
}

func (s *snapshot) Entries() []value.Entry {
	var gathering sync.WaitGroup
	for _, group := range s.groups {
		gathering.Go(func() { group.gather() })
	}
	gathering.Wait()
	all := value.NewDict(96)
	for _, group := range s.groups {
		all.Update(group.gather())
	}
	all.Update(s.added())
	all.Update(s.static)
	return all.Entries()
}

// Fixed is grains that were gathered elsewhere, such as a minion's on its master.
type Fixed struct {
	*value.Dict
}

// Refresh does nothing: there is no machine to look at.
func (Fixed) Refresh(context.Context) error { return nil }

// readText returns a file without surrounding space, or "" if it cannot be read: a grain that cannot be had is left out.
func readText(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}
