package iptables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
	"brine/internal/modules/config"
)

// Check reports whether a chain has a rule.
type Check struct {
	// Table is the table.
	Table string `salt:"table" default:"filter"`
	// Chain is the chain.
	Chain string `salt:"chain,required"`
	// Rule is the rule as on a command line.
	Rule string `salt:"rule,required"`
	// Family is `ipv4` or `ipv6`.
	Family family `salt:"family" default:"ipv4"`
}

// Run implements call.Function.
func (a Check) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	rule, err := shellquote.Split(a.Rule)
	if err != nil {
		return nil, err
	}
	return Table{a.Table, a.Family}.has(ctx, env, a.Chain, rule)
}

// GetPolicy returns a built-in chain's policy.
type GetPolicy struct {
	// Table is the table.
	Table string `salt:"table" default:"filter"`
	// Chain is the chain.
	Chain string `salt:"chain,required"`
	// Family is `ipv4` or `ipv6`.
	Family family `salt:"family" default:"ipv4"`
}

// Run implements call.Function.
func (a GetPolicy) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	found, err := Table{a.Table, a.Family}.look(ctx, env, a.Chain)
	return found.policy, err
}

// Save writes the running rules to a file, without the lines that match the setting `iptables.save_filters`.
type Save struct {
	// Path is the file. The default is the one that the system loads at boot.
	Path string `salt:"filename"`
	// Family is `ipv4` or `ipv6`.
	Family family `salt:"family" default:"ipv4"`
}

// Run implements call.Function.
func (a Save) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	program, version := a.Family.program(), string(a.Family[2:])
	path := cmp.Or(a.Path, map[string]string{
		"Debian": "/etc/iptables/rules." + version,
		"RedHat": "/etc/sysconfig/" + program,
		"Arch":   "/etc/iptables/" + program + ".rules",
		"Alpine": "/etc/iptables/rules" + strings.TrimPrefix(strings.TrimPrefix(version, "v"), "4") + "-save",
	}[env.Grain("os_family")])
	if path == "" {
		return nil, errors.New("this system has no usual file for iptables rules: give a path")
	}
	filters, err := config.Lookup(ctx, env, "iptables.save_filters")
	if err != nil {
		return nil, err
	}
	text, err := env.Tool(ctx, program+"-save")
	if err != nil {
		return nil, err
	}
	lines := slices.Collect(strings.Lines(text))
	for _, filter := range value.OneOrMany(filters) {
		pattern, err := regexp.Compile(value.Str(filter))
		if err != nil {
			return nil, fmt.Errorf("iptables.save_filters: %w", err)
		}
		lines = slices.DeleteFunc(lines, func(line string) bool { return pattern.MatchString(strings.TrimSuffix(line, "\n")) })
	}
	if err := safefile.MkdirAll(filepath.Dir(path), safefile.Meta{}); err != nil {
		return nil, err
	}
	return fmt.Sprintf(`Wrote %d lines to "%s"`, len(lines), path), safefile.ReplaceText(path, strings.Join(lines, ""))
}
