package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/pyre"
	"brine/internal/lang/value"
)

// running is one process.
type running struct {
	pid                 int
	user, name, command string
}

// processes lists them in order of id. One that ends meanwhile is left out.
func processes(ctx context.Context, env *call.Env) ([]running, error) {
	entries, err := os.ReadDir("/proc")
	var found []running
	users := map[int]string{}
	for _, entry := range entries {
		pid, notProcess := strconv.Atoi(entry.Name())
		if notProcess != nil {
			continue
		}
		status, statusErr := counters(entry.Name() + "/status")
		name, nameErr := os.ReadFile("/proc/" + entry.Name() + "/comm")
		args, argsErr := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		if errors.Join(statusErr, nameErr, argsErr) != nil {
			continue
		}
		uid := status["Uid"]
		if users[uid] == "" {
			user, _ := env.Accounts().User(ctx, strconv.Itoa(uid))
			users[uid] = cmp.Or(user.Name, strconv.Itoa(uid))
		}
		words := strings.Split(strings.TrimRight(string(args), "\x00"), "\x00")
		each := running{pid, users[uid], strings.TrimSpace(string(name)), strings.Join(words, " ")}
		// The kernel keeps only 15 bytes of a name.
		if program := path.Base(words[0]); len(each.name) == 15 && strings.HasPrefix(program, each.name) {
			each.name = program
		}
		found = append(found, each)
	}
	slices.SortFunc(found, func(a, b running) int { return a.pid - b.pid })
	return found, err
}

// Procs returns the user and command of each process, by id.
type Procs struct{}

// Run implements call.Function.
func (Procs) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	found, err := processes(ctx, env)
	described := &value.Dict{}
	for _, each := range found {
		described.Set(strconv.Itoa(each.pid), value.DictOf("user", each.user, "cmd", cmp.Or(each.command, "["+each.name+"]")))
	}
	return described, err
}

// PIDs lists the id of every process.
type PIDs struct{}

// Run implements call.Function.
func (PIDs) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	found, err := processes(ctx, env)
	ids := value.NewList()
	for _, each := range found {
		ids.Append(each.pid)
	}
	return ids, err
}

// Search chooses processes. Brine's own is never among them.
type Search struct {
	// Pattern is a part of a process's name.
	Pattern string `salt:"pattern,required"`
	// User keeps to that user's processes.
	User string `salt:"user,literal"`
}

func (s Search) find(ctx context.Context, env *call.Env, full, isRegex bool) ([]int, error) {
	if !isRegex {
		s.Pattern = pyre.Escape(s.Pattern)
	}
	pattern, err := pyre.Compile(s.Pattern, 0)
	if err != nil {
		return nil, err
	}
	found, err := processes(ctx, env)
	var ids []int
	for _, each := range found {
		if full {
			each.name = each.command
		}
		if match, err := pattern.Search(each.name); err != nil {
			return nil, err
		} else if match != nil && each.pid != os.Getpid() && (s.User == "" || s.User == each.user) {
			ids = append(ids, each.pid)
		}
	}
	return ids, err
}

// Grep lists the ids of the processes that match, or returns null.
type Grep struct {
	Search
	// Full looks in the whole command line.
	Full bool `salt:"full"`
	// PatternIsRegex takes the pattern as a regular expression.
	PatternIsRegex bool `salt:"pattern_is_regex"`
}

// Run implements call.Function.
func (a Grep) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if ids, err := a.find(ctx, env, a.Full, a.PatternIsRegex); len(ids) > 0 || err != nil {
		return value.ListOf(ids), err
	}
	return nil, nil
}

// PID returns, one a line, the ids of the processes whose command lines match.
type PID struct {
	// Sig is a regular expression.
	Sig string `salt:"sig,required"`
}

// Run implements call.Function.
func (a PID) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	ids, err := Search{Pattern: a.Sig}.find(ctx, env, true, true)
	lines := make([]string, len(ids))
	for i, id := range ids {
		lines[i] = strconv.Itoa(id)
	}
	return strings.Join(lines, "\n"), err
}

// Kill signals a process, and reports whether there was one.
type Kill struct {
	// PID is its id.
	PID int `salt:"pid,required"`
	// Signal is the signal's number.
	Signal int `salt:"signal" default:"15"`
}

func (a Kill) send() (bool, error) {
	if a.PID <= 0 {
		return false, fmt.Errorf("%d is not the id of one process", a.PID)
	}
	return process.Signal(a.PID, syscall.Signal(a.Signal))
}

// Run implements call.Function.
func (a Kill) Run(context.Context, *call.Env) (value.Value, error) { return a.send() }

// KillMatching signals the processes that match, and returns their ids under `killed`, or null.
type KillMatching struct {
	Search
	// Signal is the signal's number.
	Signal int `salt:"signal" default:"15"`
	// Full looks in the whole command line.
	Full bool `salt:"full"`
}

// Run implements call.Function.
func (a KillMatching) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if a.Pattern == "" && a.User == "" {
		return nil, errors.New("an empty pattern would match every process")
	}
	ids, err := a.find(ctx, env, a.Full, false)
	killed := value.NewList()
	for _, id := range ids {
		sent, problem := Kill{id, a.Signal}.send()
		err = errors.Join(err, problem)
		if sent {
			killed.Append(id)
		}
	}
	if len(killed.Items) == 0 {
		return nil, err
	}
	return value.DictOf("killed", killed), err
}
