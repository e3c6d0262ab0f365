package ops

import (
	"context"
	"slices"
	"strings"
)

// Locale generates a locale, or takes it out of /etc/locale.gen.
type Locale struct {
	Name    string `salt:"locale,required"`
	Present bool   `salt:"present" default:"true"`
}

// Apply implements Operation.
func (a Locale) Apply(ctx context.Context, run *Run) error {
	if a.Present {
		return run.state(ctx, "locale.present", a.Name)
	}
	listed := false
	err := run.edit(ctx, "/etc/locale.gen", false, func(lines []string) []string {
		for i, line := range lines {
			if name, _, _ := strings.Cut(line, " "); name == a.Name {
				lines[i], listed = "# "+line, true
			}
		}
		return lines
	})
	if err != nil || !listed {
		return err
	}
	return run.program(ctx, "locale-gen")
}

// Timezone sets the host's time zone.
type Timezone struct {
	Name string `salt:"timezone,required"`
}

// Apply implements Operation. The hardware clock stays as it is.
func (a Timezone) Apply(ctx context.Context, run *Run) error {
	if same, err := run.query(ctx, "timezone.zone_compare", a.Name); err != nil || same == true {
		return err
	}
	return run.change(ctx, "timezone.set_zone", a.Name)
}

// SecurityLimit sets a limit in /etc/security/limits.conf.
type SecurityLimit struct {
	Domain string `salt:"domain,required"`
	Type   string `salt:"limit_type,required"`
	Item   string `salt:"item,required"`
	Value  string `salt:"value,required"`
}

// Apply implements Operation.
func (a SecurityLimit) Apply(ctx context.Context, run *Run) error {
	wanted := []string{a.Domain, a.Type, a.Item, a.Value}
	return run.edit(ctx, "/etc/security/limits.conf", false, func(lines []string) []string {
		found := false
		for i, line := range lines {
			if fields := strings.Fields(line); len(fields) >= 4 && slices.Equal(fields[:3], wanted[:3]) {
				found = true
				if fields[3] != a.Value {
					lines[i] = strings.Join(wanted, "\t")
				}
			}
		}
		if found {
			return lines
		}
		return append(lines, strings.Join(wanted, "\t"))
	})
}
