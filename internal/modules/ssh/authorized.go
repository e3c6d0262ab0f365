package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// authKey is one line of authorized_keys.
type authKey struct{ options, kind, key, comment string }

// cutWord takes the first word, in which quotes may hold spaces.
func cutWord(text string) (word, rest string) {
	quoted := false
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case char == '\\' && strings.HasPrefix(text[i:], `\"`):
			i++
		case char == '"':
			quoted = !quoted
		case !quoted && (char == ' ' || char == '\t'):
			return text[:i], strings.TrimSpace(text[i:])
		}
	}
	return text, ""
}

func parseAuthKey(line string) (authKey, bool) {
	var found authKey
	word, rest := cutWord(strings.TrimSpace(line))
	if !isKeyType(word) {
		found.options = word
		word, rest = cutWord(rest)
	}
	found.kind = word
	found.key, found.comment = cutWord(rest)
	return found, isKeyType(word) && isKey(found.key) && !strings.HasPrefix(found.options, "#")
}

func (k authKey) String() string {
	return strings.TrimSpace(strings.Join([]string{k.options, k.kind, k.key, k.comment}, " "))
}

func (k authKey) matches(line string) bool {
	if !strings.Contains(line, k.key) {
		return false
	}
	found, ok := parseAuthKey(line)
	return ok && found.key == k.key
}

// What put did to a file, as a state's changes spell it.
const (
	added   = "New"
	updated = "Updated"
)

// put returns added, updated or "". A second line for a key goes, since sshd could accept it without the options.
func (k keyFile) put(keys ...authKey) string {
	change := ""
	for _, wanted := range keys {
		var have []authKey
		for _, line := range k.Lines {
			if wanted.matches(line) {
				found, _ := parseAuthKey(line)
				have = append(have, found)
			}
		}
		switch {
		case len(have) == 0:
			change = cmp.Or(change, added)
		case slices.ContainsFunc(have, func(found authKey) bool { return found != wanted }):
			change = updated
		default:
			continue
		}
		k.Set(wanted.matches, wanted.String())
	}
	return change
}

// remove reports whether the file had any of the keys.
func (k keyFile) remove(keys ...authKey) bool {
	had := len(k.Lines)
	for _, key := range keys {
		k.Lines = slices.DeleteFunc(k.Lines, key.matches)
	}
	return len(k.Lines) < had
}

// Owner is whose keys are meant.
type Owner struct {
	// User is the account that the keys log in to.
	User string `salt:"user,required"`
}

// Place says where authorized keys are kept.
type Place struct {
	// Config is the file, absolute or relative to the user's home. It may hold %h and %u.
	Config string `salt:"config" default:".ssh/authorized_keys"`
	Hashing
}

// Details are the parts of a key's line other than the key.
type Details struct {
	// Enc is the key's type.
	Enc string `salt:"enc" default:"ssh-rsa"`
	// Comment follows the key.
	Comment string `salt:"comment"`
	// Options restrict the key, as in sshd(8). They serve for each key that has none of its own.
	Options []string `salt:"options"`
}

// complete reads a key alone, a key and a comment, or a whole line.
func (d Details) complete(text string) (authKey, error) {
	text = strings.TrimSpace(text)
	key, whole := parseAuthKey(text)
	if !whole {
		kind, err := keyType(d.Enc)
		if err != nil {
			return key, err
		}
		key = authKey{kind: kind}
		key.key, key.comment = cutWord(text)
	}
	key.options = cmp.Or(key.options, strings.Join(d.Options, ","))
	key.comment = cmp.Or(key.comment, strings.TrimSpace(d.Comment))
	if err := linefile.OneLine(key.String()); err != nil {
		return key, err
	} else if !isKey(key.key) {
		return key, errors.New("invalid public SSH key: it is not base64")
	} else if read, _ := parseAuthKey(key.String()); read != key {
		return key, fmt.Errorf("sshd could not read the options %q: quote any spaces", key.options)
	}
	return key, nil
}

func (d Details) fromSource(ctx context.Context, env *call.Env, source fetch.Source) ([]authKey, error) {
	file, err := source.Read(ctx, env)
	if err != nil {
		return nil, err
	}
	var keys []authKey
	for i, line := range linefile.Split(file.Text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		} else if _, ok := parseAuthKey(line); !ok {
			return nil, fmt.Errorf("%s:%d: this is not a public SSH key", file.Name, i+1)
		}
		key, err := Details{Options: d.Options}.complete(line)
		if err != nil {
			return nil, err
		}
		// The last line for a key wins.
		keys = append(slices.DeleteFunc(keys, func(earlier authKey) bool { return earlier.key == key.key }), key)
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("%s holds no keys", fetch.Redact(source.Address))
	}
	return keys, nil
}

// Authorization is the arguments of the ssh_auth states.
type Authorization struct {
	// Name is the key, alone or as a whole line of authorized_keys.
	Name string `salt:"name,required"`
	Owner
	Details
	// Source is a file of keys, to use in place of the name.
	Source string `salt:"source"`
	Place
	_ bind.Ignored `salt:"saltenv,keyword"`
}

// load returns the file, the keys that are meant, and what to call them.
func (a Authorization) load(ctx context.Context, env *call.Env) (file keyFile, keys []authKey, name string, err error) {
	if file, err = openKeyFile(ctx, env, a.User, a.Config); err != nil {
		return file, nil, "", err
	} else if a.Source != "" {
		keys, err = a.fromSource(ctx, env, fetch.Source{Address: a.Source})
		return file, keys, a.Name, err
	}
	key, err := a.complete(a.Name)
	return file, []authKey{key}, key.key, err
}

func (k keyFile) plan(env *call.Env, subject, done string, changes *value.Dict) (call.Plan, error) {
	return call.Action{
		Would: subject + " is set to be " + done, Did: subject + " was " + done, Changes: changes,
		Do: func(ctx context.Context) error { return k.save(ctx, env) },
	}.Plan()
}

// AuthPresent ensures that a key may log in as a user.
type AuthPresent struct{ Authorization }

// Plan implements call.State.
func (a AuthPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	file, keys, name, err := a.load(ctx, env)
	if err != nil {
		return call.Plan{}, err
	}
	subject := "The authorized host key " + name
	change := file.put(keys...)
	if change == "" {
		return call.Unchanged(subject + " is already present for user " + a.User)
	}
	return file.plan(env, subject+" for user "+a.User, map[string]string{added: "added", updated: "updated"}[change], value.DictOf(name, change))
}

// AuthAbsent ensures that a key may not log in as a user.
type AuthAbsent struct{ Authorization }

// Plan implements call.State.
func (a AuthAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	file, keys, name, err := a.load(ctx, env)
	if err != nil || !file.remove(keys...) {
		return call.Plan{Comment: "Key not present"}, err
	}
	return file.plan(env, "Key "+name+" for user "+a.User, "removed", value.DictOf(name, "Removed"))
}

// AuthManage ensures that only some keys may log in as a user.
type AuthManage struct {
	Authorization
	// Keys are the keys, each alone or as a whole line. Those of the source are added to them.
	Keys []string `salt:"ssh_keys,required"`
}

// Plan implements call.State.
func (a AuthManage) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	file, err := openKeyFile(ctx, env, a.User, a.Config)
	var keys []authKey
	if err == nil && a.Source != "" {
		keys, err = a.fromSource(ctx, env, fetch.Source{Address: a.Source})
	}
	for _, text := range a.Keys {
		key, problem := a.complete(text)
		keys = append(keys, key)
		err = errors.Join(err, problem)
	}
	if err != nil {
		return call.Plan{}, err
	}
	changes := &value.Dict{}
	file.Lines = slices.DeleteFunc(file.Lines, func(line string) bool {
		found, ok := parseAuthKey(line)
		unwanted := ok && !slices.ContainsFunc(keys, func(key authKey) bool { return key.key == found.key })
		if unwanted {
			changes.Set(found.key, "Key removed")
		}
		return unwanted
	})
	for _, key := range keys {
		if change := file.put(key); change != "" {
			changes.Set(key.key, change)
		}
	}
	if changes.Len() == 0 {
		return call.Unchanged("The authorized keys of " + a.User + " are as wanted")
	}
	return file.plan(env, "The list of authorized keys of "+a.User, "updated", changes)
}
