package user

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/GehirnInc/crypt"
	"github.com/GehirnInc/crypt/md5_crypt"
	"github.com/GehirnInc/crypt/sha256_crypt"
	"github.com/GehirnInc/crypt/sha512_crypt"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// lockMark before a hash locks it. Alone, it is the hash of a user who has not had a password yet.
const lockMark = "!"

// dayField is one of the counts of days in /etc/shadow.
type dayField struct{ argument, key, flag string }

// dayFields lists them in the file's order.
func dayFields() []dayField {
	return []dayField{
		{"date", "lstchg", "--lastday"}, {"mindays", "min", "--mindays"}, {"maxdays", "max", "--maxdays"},
		{"warndays", "warn", "--warndays"}, {"inactdays", "inact", "--inactive"}, {"expire", "expire", "--expiredate"},
	}
}

type shadowEntry struct {
	name, hash string
	// days follows dayFields, with -1 for an empty field.
	days [6]int
}

type shadowKey struct{}

// findShadow returns an entry without a name for a user who has none.
func findShadow(env *call.Env, name string) (shadowEntry, error) {
	if onWindows(env) {
		return shadowEntry{}, errNoShadow()
	}
	entries, err := call.Observed(env, shadowKey{}, func() (map[string]shadowEntry, error) {
		text, err := os.ReadFile("/etc/shadow")
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return parseShadow(string(text)), err
	})
	return entries[name], err
}

func errNoShadow() error {
	return fmt.Errorf("this shadow function %w on Windows: use user.info and user.update", bind.ErrUnsupported)
}

// alter is modify for what only /etc/shadow holds.
func (n Named) alter(ctx context.Context, env *call.Env, state Present) (value.Value, error) {
	if onWindows(env) {
		return nil, errNoShadow()
	}
	return n.modify(ctx, env, state)
}

func parseShadow(text string) map[string]shadowEntry {
	entries := map[string]shadowEntry{}
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		fields := strings.Split(line, ":")
		if len(fields) < 8 {
			continue
		}
		entry := shadowEntry{name: fields[0], hash: fields[1]}
		for i := range entry.days {
			var err error
			if entry.days[i], err = strconv.Atoi(fields[2+i]); err != nil {
				entry.days[i] = -1
			}
		}
		entries[entry.name] = entry
	}
	return entries
}

func (e shadowEntry) info() *value.Dict {
	info := value.DictOf("name", e.name, "passwd", e.hash)
	for i, field := range dayFields() {
		info.Set(field.key, e.days[i])
		if e.name == "" {
			info.Set(field.key, "")
		}
	}
	return info
}

// shadowEdit is an entry as it is, and as it should be.
type shadowEdit struct {
	before, after shadowEntry
	// keepDate says that the date of the last change was given.
	keepDate bool
}

func (e shadowEdit) names() []string {
	names := flag(nil, e.before.hash != e.after.hash, "password")
	for i, days := range e.after.days {
		if days != e.before.days[i] {
			names = append(names, dayFields()[i].argument)
		}
	}
	return names
}

func (a Present) days() [6]*int {
	return [6]*int{a.Date, a.MinDays, a.MaxDays, a.WarnDays, a.InactDays, a.Expire.days()}
}

// compareShadow reads /etc/shadow only if the state has something to say about it.
func (a Present) compareShadow(env *call.Env) (shadowEdit, error) {
	if a.Password == "" && !a.EmptyPassword && a.PasswordLock == nil && a.days() == [6]*int{} {
		return shadowEdit{}, nil
	}
	entry, err := findShadow(env, a.Name)
	if err != nil {
		return shadowEdit{}, err
	}
	edit := shadowEdit{before: entry, after: entry}
	for i, days := range a.days() {
		if days != nil {
			edit.after.days[i] = *days
		}
	}
	edit.after.hash, err = a.wantedHash(entry.hash)
	edit.keepDate = a.Date != nil
	return edit, err
}

func (a Present) wantedHash(current string) (hash string, err error) {
	hash = current
	unlocked := strings.TrimLeft(current, lockMark)
	switch {
	case a.EmptyPassword:
		hash = ""
	case a.Password == "" || !a.EnforcePassword && (unlocked != "" || current == ""):
	case !a.HashPassword:
		hash = a.Password
	case verifies(unlocked, a.Password):
		hash = unlocked
	default:
		hash, err = hashPassword(a.Password, "", "sha512")
	}
	switch locked := strings.HasPrefix(hash, lockMark); {
	case a.PasswordLock == nil || *a.PasswordLock == locked:
	case !locked:
		hash = lockMark + hash
	case strings.TrimLeft(hash, lockMark) == "":
		err = fmt.Errorf("unlocking %s would leave the account without a password", a.Name)
	default:
		hash = strings.TrimLeft(hash, lockMark)
	}
	return hash, err
}

func (e shadowEdit) apply(ctx context.Context, env *call.Env, name string) error {
	tools := shadowTools{env}
	if e.before.hash != e.after.hash {
		if err := tools.setPassword(ctx, name, e.after.hash); err != nil {
			return err
		}
		// That set the date to today, which is right only for a new password with no date given.
		if e.keepDate || strings.TrimLeft(e.before.hash, lockMark) == strings.TrimLeft(e.after.hash, lockMark) {
			e.before.days[0] = e.after.days[0] + 1
		}
	}
	for i, days := range e.after.days {
		if days != e.before.days[i] {
			if err := tools.setDays(ctx, name, dayFields()[i], strconv.Itoa(days)); err != nil {
				return err
			}
		}
	}
	return nil
}

type scheme struct {
	prefix  string
	crypter func() crypt.Crypter
}

func schemes() map[string]scheme {
	return map[string]scheme{"md5": {"$1$", md5_crypt.New}, "sha256": {"$5$", sha256_crypt.New}, "sha512": {"$6$", sha512_crypt.New}}
}

func verifies(hash, password string) bool {
	for _, known := range schemes() {
		if strings.HasPrefix(hash, known.prefix) {
			return known.crypter().Verify(hash, []byte(password)) == nil
		}
	}
	return false
}

func hashPassword(password, salt, algorithm string) (string, error) {
	chosen, ok := schemes()[algorithm]
	if !ok {
		return "", fmt.Errorf("the algorithm %q %w", algorithm, bind.ErrUnsupported)
	}
	if salt == "" {
		salt = rand.Text()[:16]
	}
	return chosen.crypter().Generate([]byte(password), []byte(chosen.prefix+salt))
}

// GeneratePassword returns a password's hash, for /etc/shadow.
type GeneratePassword struct {
	// Password is the plain text.
	Password string `salt:"password,required"`
	// Salt is random unless given.
	Salt string `salt:"crypt_salt"`
	// Algorithm is sha512, sha256 or md5.
	Algorithm string `salt:"algorithm" default:"sha512"`
}

// Run implements call.Function.
func (a GeneratePassword) Run(context.Context, *call.Env) (value.Value, error) {
	return hashPassword(a.Password, a.Salt, a.Algorithm)
}

// DefaultHash returns the hash of a user who has not had a password yet.
type DefaultHash struct{}

// Run implements call.Function.
func (DefaultHash) Run(context.Context, *call.Env) (value.Value, error) { return lockMark, nil }

// ShadowInfo returns a user's line of /etc/shadow, which holds the password's hash.
type ShadowInfo struct {
	Named
	Unrooted
}

// Run implements call.Function.
func (a ShadowInfo) Run(_ context.Context, env *call.Env) (value.Value, error) {
	entry, err := findShadow(env, a.Name)
	return entry.info(), err
}

// SetPassword sets a user's password.
type SetPassword struct {
	Named
	// Password is the hash, or on Windows the plain text.
	Password string       `salt:"password,required"`
	_        bind.Ignored `salt:"use_usermod"`
	Unrooted
}

// Run implements call.Function.
func (a SetPassword) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if onWindows(env) {
		return SetWindowsPassword{a.Named, a.Password}.Run(ctx, env)
	}
	return a.modify(ctx, env, Present{Password: a.Password, EmptyPassword: a.Password == "", EnforcePassword: true})
}

// DeletePassword lets a user log in without a password.
type DeletePassword ShadowInfo

// Run implements call.Function.
func (a DeletePassword) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.alter(ctx, env, Present{EmptyPassword: true})
}

// LockPassword stops a user's password from working.
type LockPassword ShadowInfo

// Run implements call.Function.
func (a LockPassword) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.alter(ctx, env, Present{PasswordLock: new(true)})
}

// UnlockPassword lets a user's password work again.
type UnlockPassword ShadowInfo

// Run implements call.Function.
func (a UnlockPassword) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.alter(ctx, env, Present{PasswordLock: new(false)})
}

// SetDays sets one of the ages or dates of a user's password; user.present describes them.
type SetDays struct {
	Named
	// Days is a number of days, -1 for none, or for a date YYYY-MM-DD.
	Days string `salt:"date,required,alias=mindays,alias=maxdays,alias=warndays,alias=inactdays,alias=expire"`
	Unrooted
}

// Run implements call.Function.
func (a SetDays) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if onWindows(env) {
		return nil, errNoShadow()
	}
	index := slices.IndexFunc(dayFields(), func(field dayField) bool { return env.Function == "shadow.set_"+field.argument })
	return true, shadowTools{env}.setDays(ctx, a.Name, dayFields()[index], a.Days)
}
