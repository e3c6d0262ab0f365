// Package locale generates locales, and sets the machine's own.
package locale

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
)

// Register adds the locale module.
func Register(r *call.Registry) {
	call.AddState[Present](r, "locale.present")
	call.AddState[System](r, "locale.system")
	call.AddFunction[Present](r, "locale.gen_locale")
	call.AddFunction[System](r, "locale.set_locale")
	call.AddQuery[Get](r, "locale.get_locale")
	call.AddQuery[Available](r, "locale.avail")
	call.AddQuery[List](r, "locale.list_avail")
}

// split takes apart "de_DE.UTF-8@euro CHARMAP" into "de_DE@euro" and its character set.
func split(locale string) (source, charset string) {
	name, charmap, _ := strings.Cut(strings.TrimSpace(locale), " ")
	name, modifier, hasModifier := strings.Cut(name, "@")
	source, charset, _ = strings.Cut(name, ".")
	if hasModifier {
		source += "@" + modifier
	}
	return source, cmp.Or(charset, strings.TrimSpace(charmap))
}

// normal is a locale's name as glibc compares it.
func normal(locale string) string {
	name, _, _ := strings.Cut(strings.TrimSpace(locale), " ")
	source, charset := split(name)
	return source + "." + strings.ReplaceAll(strings.ToLower(charset), "-", "")
}

type installedKey struct{}

func installed(ctx context.Context, env *call.Env) ([]string, error) {
	return call.Observed(env, installedKey{}, func() ([]string, error) {
		listing, err := env.Tool(ctx, "locale", "-a")
		return linefile.Split(listing), err
	})
}

// Locale is the argument of most functions here.
type Locale struct {
	// Name is the locale, such as `en_GB.UTF-8`.
	Name string `salt:"name,required,alias=locale"`
}

func (l Locale) is(other string) bool { return normal(other) == normal(l.Name) }

func (l Locale) isInstalled(ctx context.Context, env *call.Env) (bool, error) {
	names, err := installed(ctx, env)
	return slices.ContainsFunc(names, l.is), err
}

// Present ensures that a locale is generated.
type Present struct{ Locale }

// Plan implements call.State.
func (a Present) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	if has, err := a.isInstalled(ctx, env); has || err != nil {
		return call.Plan{Comment: "Locale " + a.Name + " is already present"}, err
	}
	return call.Action{
		Would: "Locale " + a.Name + " needs to be generated", Did: "Generated locale " + a.Name, Changes: value.DictOf("locale", a.Name),
		Do: func(ctx context.Context) error { return a.generate(ctx, env) },
	}.Plan()
}

// generate also lists the locale in /etc/locale.gen, where there is one, so that it outlives an upgrade.
func (a Present) generate(ctx context.Context, env *call.Env) error {
	supported, err := linefile.Read("/usr/share/i18n/SUPPORTED")
	if err != nil {
		return err
	}
	entry := a.Name
	if at := slices.IndexFunc(supported.Lines, a.is); at >= 0 {
		entry = supported.Lines[at]
	}
	source, charset := split(entry)
	name, _, _ := strings.Cut(entry, " ")
	if charset == "" || strings.Contains(entry, "/") || linefile.OneLine(entry) != nil {
		return fmt.Errorf("%q is not a locale that this machine supports", a.Name)
	} else if _, err := env.Tool(ctx, "localedef", "--inputfile="+source, "--charmap="+charset, "--", name); err != nil {
		return err
	} else if !safefile.Stat("/etc/locale.gen").Exists() {
		return nil
	}
	list, err := linefile.Read("/etc/locale.gen")
	if err != nil {
		return err
	}
	list.Set(func(line string) bool { return a.is(strings.TrimLeft(line, "# ")) }, name+" "+charset)
	return list.Save()
}

// Run implements call.Function.
func (a Present) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, a)
}

func isLang(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "LANG=") }

func settings(env *call.Env) (file *linefile.File, lang string, err error) {
	path := "/etc/locale.conf"
	if env.Grain("os_family") == "Debian" {
		path = "/etc/default/locale"
	}
	file, err = linefile.Read(path)
	for _, line := range file.Lines {
		if isLang(line) {
			_, lang, _ = strings.Cut(line, "=")
		}
	}
	return file, strings.Trim(lang, `"' `), err
}

// System ensures that the machine's LANG is a locale, which must be generated.
type System struct{ Locale }

// Plan implements call.State.
func (a System) Plan(_ context.Context, env *call.Env) (call.Plan, error) {
	file, lang, err := settings(env)
	if err != nil || lang == a.Name {
		return call.Plan{Comment: "System locale " + a.Name + " already set"}, err
	}
	return call.Action{
		Would: "System locale " + a.Name + " needs to be set", Did: "Set system locale " + a.Name, Changes: value.DictOf("locale", a.Name),
		Do: func(ctx context.Context) error {
			if has, err := a.isInstalled(ctx, env); !has || strings.ContainsAny(a.Name, " \t\r\n") {
				return cmp.Or(err, fmt.Errorf("the locale %q is not generated: see locale.present", a.Name))
			}
			file.Set(isLang, "LANG="+a.Name)
			return file.Save()
		},
	}.Plan()
}

// Run implements call.Function.
func (a System) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return call.Enforce(ctx, env, a)
}

// Get returns the machine's LANG.
type Get struct{}

// Run implements call.Function.
func (Get) Run(_ context.Context, env *call.Env) (value.Value, error) {
	_, lang, err := settings(env)
	return lang, err
}

// Available reports whether a locale is generated.
type Available struct{ Locale }

// Run implements call.Function.
func (a Available) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.isInstalled(ctx, env)
}

// List returns the generated locales.
type List struct{}

// Run implements call.Function.
func (List) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	names, err := installed(ctx, env)
	return value.ListOf(names), err
}
