package file

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// KeyValue sets values in a file of KEY=VALUE lines.
type KeyValue struct {
	// Name is the file's path.
	Name Path `salt:"name,required"`
	// Key is the one key to set.
	Key *string `salt:"key"`
	// Value is its value.
	Value value.Value `salt:"value"`
	// KeyValues gives several keys and their values instead.
	KeyValues *value.Dict `salt:"key_values"`
	// Separator stands between a key and its value.
	Separator string `salt:"separator" default:"="`
	// Append adds a missing key at the end of the file.
	Append bool `salt:"append_if_not_found"`
	// Prepend adds a missing key at the start.
	Prepend bool         `salt:"prepend_if_not_found"`
	_       bind.Ignored `salt:"search_only"`
	// ShowChanges, if False, keeps the diff out of the result.
	ShowChanges bool `salt:"show_changes" default:"true"`
	// IgnoreMissing makes a missing file no fault.
	IgnoreMissing bool `salt:"ignore_if_missing"`
	// Count is how many lines a key may have. Further ones are removed. -1 sets every one.
	Count int `salt:"count" default:"1"`
	// Uncomment holds the characters to strip from the start of a line, such as "# ".
	Uncomment string `salt:"uncomment"`
	// KeyIgnoreCase finds a key in any case.
	KeyIgnoreCase bool `salt:"key_ignore_case"`
	// ValueIgnoreCase accepts a value in any case.
	ValueIgnoreCase bool `salt:"value_ignore_case"`
	// Create makes the file if it does not exist.
	Create bool `salt:"create_if_missing"`
}

// setting is a key, its value, and how many more lines it may have.
type setting struct {
	key   string
	value value.Value
	left  int
}

func (a KeyValue) settings() ([]*setting, error) {
	if a.Key != nil && a.Value != nil {
		if a.KeyValues != nil {
			return nil, errors.New("give key and value, or key_values, but not both")
		}
		a.KeyValues = value.DictOf(*a.Key, a.Value)
	}
	if a.KeyValues.Len() == 0 {
		return nil, errors.New("give key and value, or key_values")
	}
	var settings []*setting
	for key, wanted := range a.KeyValues.All() {
		settings = append(settings, &setting{value.Str(key), wanted, a.Count})
	}
	return settings, nil
}

// Plan implements call.State.
func (a KeyValue) Plan(context.Context, *call.Env) (call.Plan, error) {
	settings, err := a.settings()
	if err != nil {
		return call.Plan{}, err
	}
	edited, err := startEdit(a.Name)
	if err != nil {
		if err = unlessMissing(err, a.Create || a.IgnoreMissing); err != nil || !a.Create {
			return call.Plan{Comment: "unable to open " + edited.path}, err
		}
		a.Append = true
	}
	var out, shown strings.Builder
	for line := range strings.Lines(edited.before) {
		out.WriteString(a.rewrite(line, edited.lineEnd(), settings, &shown))
	}
	var added, addedShown []string
	for _, missing := range settings {
		if line := missing.key + a.Separator + value.Str(missing.value); missing.left > 0 {
			added = append(added, line+edited.lineEnd())
			addedShown = append(addedShown, "+ "+line+"\n")
		}
	}
	description := shown.String()
	edited.after = out.String()
	switch {
	case added == nil:
	case a.Append:
		edited.after = terminated(edited.after, edited.lineEnd()) + strings.Join(added, "")
		description += "- <EOF>\n" + strings.Join(addedShown, "") + "+ <EOF>\n"
	case a.Prepend:
		slices.Reverse(added)
		slices.Reverse(addedShown)
		edited.after, description = strings.Join(added, "")+edited.after, "  <SOF>\n"+strings.Join(addedShown, "")+description
	}
	plan, err := edited.plan(false)
	if edited.changed() && a.ShowChanges {
		plan.Changes.Set("diff", description)
	}
	return plan, err
}

func equalText(one, other string, ignoreCase bool) bool {
	return one == other || ignoreCase && strings.EqualFold(one, other)
}

// rewrite returns what a line becomes, and describes a change in shown.
func (a KeyValue) rewrite(line, lineEnd string, settings []*setting, shown *strings.Builder) string {
	bare := strings.TrimLeft(line, a.Uncomment)
	if a.Uncomment == "" {
		bare = strings.TrimLeftFunc(line, unicode.IsSpace)
	}
	key, have, isPair := strings.Cut(bare, a.Separator)
	at := slices.IndexFunc(settings, func(candidate *setting) bool { return equalText(key, candidate.key, a.KeyIgnoreCase) })
	if !isPair || at < 0 {
		return line
	}
	wanted := settings[at]
	left, commented := wanted.left, len(bare) < len(line)
	if left > 0 {
		wanted.left--
	}
	isRight := equalText(strings.TrimSpace(have), strings.TrimSpace(value.Str(wanted.value)), a.ValueIgnoreCase)
	if commented && left <= 0 || !commented && left != 0 && isRight {
		return line
	}
	shown.WriteString("- " + line)
	if left == 0 {
		return ""
	}
	updated := key + a.Separator + value.Str(wanted.value)
	if _, isText := wanted.value.(string); isText {
		shown.WriteString("+ " + updated + "\n")
	} else {
		shown.WriteString("+ " + updated + " (from " + value.TypeName(wanted.value) + " type)\n")
	}
	return updated + lineEnd
}
