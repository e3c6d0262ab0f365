// Package account looks up the machine's users and groups. A static binary cannot load
// NSS modules, so a name that the local files lack is asked of getent, which can.
package account

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// ErrNotFound means that no user or group has that name or id.
var ErrNotFound = errors.New("does not exist")

// User is one line of the passwd database.
type User struct {
	Name, Password     string
	UID, GID           int
	Gecos, Home, Shell string
}

// Group is one line of the group database.
type Group struct {
	Name, Password string
	GID            int
	Members        []string
}

// Directory is a view of the databases. It reads each once, so make a new one after a change.
// The zero Directory is ready, and is safe for concurrent use.
type Directory struct {
	passwd, group table
}

// User returns the user with a name, or else with that id.
func (d *Directory) User(ctx context.Context, nameOrID string) (User, error) {
	fields, err := d.passwd.find(ctx, "passwd", nameOrID)
	if err != nil {
		return User{}, fmt.Errorf("user %q %w", nameOrID, err)
	}
	return parseUser(fields), nil
}

// Group returns the group with a name, or else with that id.
func (d *Directory) Group(ctx context.Context, nameOrID string) (Group, error) {
	fields, err := d.group.find(ctx, "group", nameOrID)
	if err != nil {
		return Group{}, fmt.Errorf("group %q %w", nameOrID, err)
	}
	return parseGroup(fields), nil
}

// LocalUsers lists the users of /etc/passwd.
func (d *Directory) LocalUsers() ([]User, error) {
	return listLocal(&d.passwd, "passwd", parseUser)
}

// LocalGroups lists the groups of /etc/group.
func (d *Directory) LocalGroups() ([]Group, error) {
	return listLocal(&d.group, "group", parseGroup)
}

// GroupIDs returns a user's groups from every source that the system has, the primary one first.
func GroupIDs(ctx context.Context, user User) ([]int, error) {
	output, err := exec.CommandContext(ctx, "id", "-G", "--", user.Name).Output()
	if err != nil {
		return nil, fmt.Errorf("cannot list the groups of %q: %w", user.Name, err)
	}
	ids := []int{user.GID}
	for field := range strings.FieldsSeq(string(output)) {
		if id, err := strconv.Atoi(field); err == nil && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func parseUser(fields []string) User {
	uid, _ := strconv.Atoi(fields[2])
	gid, _ := strconv.Atoi(fields[3])
	return User{fields[0], fields[1], uid, gid, fields[4], fields[5], fields[6]}
}

func parseGroup(fields []string) Group {
	gid, _ := strconv.Atoi(fields[2])
	members := strings.FieldsFunc(fields[3], func(char rune) bool { return char == ',' })
	return Group{fields[0], fields[1], gid, members}
}

// table is one database. In both, the first field is the name and the third is the id.
type table struct {
	mutex sync.Mutex
	rows  [][]string
	byKey map[string][]string // nil marks a key that getent did not know either
}

func listLocal[T any](table *table, database string, parse func([]string) T) ([]T, error) {
	table.mutex.Lock()
	defer table.mutex.Unlock()
	err := table.load(database)
	parsed := make([]T, len(table.rows))
	for i, fields := range table.rows {
		parsed[i] = parse(fields)
	}
	return parsed, err
}

func (t *table) load(database string) error {
	if t.byKey != nil {
		return nil
	}
	if runtime.GOOS == "windows" {
		return errors.New("cannot be used: acting as or for a user or group by this means is not available on Windows")
	}
	text, err := os.ReadFile("/etc/" + database)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot be looked up: %w", err)
	}
	t.rows = parseRows(database, string(text))
	t.byKey = make(map[string][]string, 2*len(t.rows))
	// The first line wins, and a name wins over an id.
	for _, column := range []int{2, 0} {
		for _, fields := range slices.Backward(t.rows) {
			t.byKey[fields[column]] = fields
		}
	}
	return nil
}

func (t *table) find(ctx context.Context, database, key string) ([]string, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if err := t.load(database); err != nil {
		return nil, err
	}
	fields, known := t.byKey[key]
	if !known && key != "" {
		// getent exits 2 for an unknown key, and some systems lack it: either way there is no row.
		output, _ := exec.CommandContext(ctx, "getent", "--", database, key).Output()
		if err := ctx.Err(); err != nil {
			return nil, fmt.Errorf("cannot be looked up: %w", err)
		}
		if rows := parseRows(database, string(output)); len(rows) > 0 {
			fields = rows[0]
		}
		t.byKey[key] = fields
	}
	if fields == nil {
		return nil, ErrNotFound
	}
	return fields, nil
}

// parseRows leaves out a line with a bad id, which would otherwise read as root.
func parseRows(database, text string) [][]string {
	width, ids := 4, 1
	if database == "passwd" {
		width, ids = 7, 2
	}
	var rows [][]string
	for line := range strings.SplitSeq(text, "\n") {
		fields := strings.SplitN(line, ":", width)
		if len(fields) == width && !strings.HasPrefix(line, "#") && !slices.ContainsFunc(fields[2:2+ids], isNotID) {
			rows = append(rows, fields)
		}
	}
	return rows
}

func isNotID(field string) bool {
	_, err := strconv.Atoi(field)
	return err != nil
}
