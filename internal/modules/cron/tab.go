package cron

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/account"
	"brine/internal/host/linefile"
	"brine/internal/host/process"
	"brine/internal/lang/value"
)

// These are Salt's marks, so that either program can take over the other's crontabs.
const (
	managedMark    = "# Lines below here are managed by Salt, do not edit"
	identifierMark = "SALT_CRON_IDENTIFIER"
	disabledMark   = "#DISABLED#"
	noIdentifier   = "NO ID SET"
)

// job is one command of a crontab.
type job struct {
	// when is five fields, or one such as @daily.
	when                []string
	command, identifier string
	comment             *string
	disabled            bool
}

type variable struct{ name, value string }

// tab is a user's crontab. Only what is below the mark is managed.
type tab struct {
	own       []string
	variables []variable
	jobs      []job
	// other keeps the lines below the mark that belong to no job.
	other []string
}

// cutFields takes count words from a line, and leaves the spaces within the rest alone.
func cutFields(line string, count int) (fields []string, rest string) {
	for range count {
		end := strings.IndexAny(line, " \t")
		if end < 0 {
			return nil, ""
		}
		fields = append(fields, line[:end])
		line = strings.TrimLeft(line[end:], " \t")
	}
	return fields, line
}

func parseJob(line string) (job, bool) {
	line, disabled := strings.CutPrefix(line, disabledMark)
	count := 5
	if strings.HasPrefix(line, "@") {
		count = 1
	} else if strings.IndexAny(line, "*0123456789~") != 0 {
		return job{}, false
	}
	when, command := cutFields(line, count)
	return job{when: when, command: command, disabled: disabled}, command != ""
}

func parse(text string) *tab {
	lines := linefile.Split(text)
	mark := slices.Index(lines, managedMark)
	if mark < 0 {
		return &tab{own: lines}
	}
	parsed := &tab{own: lines[:mark:mark]}
	var comments []string
	for _, line := range lines[mark+1:] {
		line = strings.TrimSpace(line)
		name, setting, isVariable := strings.Cut(line, "=")
		found, isJob := parseJob(line)
		switch {
		case line == "" || line == managedMark:
		case isJob:
			found.annotate(comments)
			parsed.jobs = append(parsed.jobs, found)
			comments = nil
		case line[0] == '#':
			comments = append(comments, line)
		case isVariable:
			parsed.variables = append(parsed.variables, variable{strings.TrimSpace(name), strings.TrimSpace(setting)})
		default:
			parsed.other = append(parsed.other, line)
		}
	}
	parsed.other = append(parsed.other, comments...)
	return parsed
}

// annotate reads the comment lines above a job.
func (j *job) annotate(lines []string) {
	if len(lines) == 0 {
		return
	}
	for i, line := range lines {
		text, identifier, found := strings.Cut(line, identifierMark+":")
		lines[i] = text
		if found {
			j.identifier = identifier
		}
	}
	j.comment = new(tidyComment(strings.Join(lines, "\n")))
}

// tidyComment returns a comment as it will read back.
func tidyComment(comment string) string {
	lines := strings.Split(comment, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(strings.TrimLeft(line, "# "))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func (j job) isSpecial() bool { return len(j.when) == 1 }

func (j job) String() string {
	var heading []string
	if j.comment != nil && *j.comment != "" {
		heading = append(heading, strings.ReplaceAll(*j.comment, "\n", "\n# "))
	}
	if j.identifier != "" {
		heading = append(heading, identifierMark+":"+j.identifier)
	}
	line := strings.Join(j.when, " ") + " " + j.command
	if j.disabled {
		line = disabledMark + line
	}
	if len(heading) > 0 {
		line = "# " + strings.Join(heading, " ") + "\n" + line
	}
	return line
}

// matches finds a job by its identifier or, if it has none yet, by its command.
func (j job) matches(command, identifier string) bool {
	if j.identifier == "" || j.identifier == noIdentifier {
		return j.command == command
	}
	return j.identifier == identifier
}

func fieldNames() []string { return []string{"minute", "hour", "daymonth", "month", "dayweek"} }

func (j job) describe() *value.Dict {
	described := value.DictOf("cmd", j.command, "identifier", nil, "comment", nil, "commented", j.disabled)
	if j.identifier != "" {
		described.Set("identifier", j.identifier)
	}
	if j.comment != nil {
		described.Set("comment", *j.comment)
	}
	names := fieldNames()
	if j.isSpecial() {
		names = []string{"spec"}
	}
	for i, name := range names {
		described.Set(name, j.when[i])
	}
	return described
}

func (t *tab) String() string {
	lines := append(slices.Clone(t.own), managedMark)
	for _, each := range t.variables {
		lines = append(lines, each.name+"="+cmp.Or(each.value, `""`))
	}
	for _, special := range []bool{false, true} {
		for _, each := range t.jobs {
			if each.isSpecial() == special {
				lines = append(lines, each.String())
			}
		}
	}
	return linefile.Join(append(lines, t.other...))
}

// crontab returns the command for a user's table. Only root may name a user, even itself.
func crontab(ctx context.Context, env *call.Env, name, operand string) (process.Command, error) {
	user, err := env.Accounts().User(ctx, name)
	if user.UID == os.Geteuid() && user.UID != 0 {
		return process.Command{Args: []string{"crontab", operand}}, err
	}
	return process.Command{Args: []string{"crontab", "-u", user.Name, operand}}, err
}

type textKey struct{ user string }

// readText returns a user's crontab. It is empty while the user or cron is missing, which an earlier state may mend.
func readText(ctx context.Context, env *call.Env, user string) (string, error) {
	return call.Observed(env, textKey{user}, func() (string, error) {
		command, err := crontab(ctx, env, user, "-l")
		if errors.Is(err, account.ErrNotFound) || env.Which("crontab") == "" {
			return "", nil
		} else if err != nil {
			return "", err
		}
		output, err := env.Command(ctx, command)
		// Any other failure must not pass for an empty table, which would then be written over the real one.
		if output.Code != 0 && !strings.Contains(output.Stderr, "no crontab for") && !strings.Contains(output.Stderr, "No such file") {
			return "", fmt.Errorf("cannot read the crontab of %s: %s", user, strings.TrimSpace(output.Stderr))
		}
		if parts := strings.SplitN(output.Stdout, "\n", 4); len(parts) == 4 && strings.HasPrefix(parts[0], "# DO NOT EDIT THIS FILE") {
			return parts[3], err
		}
		return output.Stdout, err
	})
}

func read(ctx context.Context, env *call.Env, user string) (*tab, error) {
	text, err := readText(ctx, env, user)
	return parse(text), err
}

func write(ctx context.Context, env *call.Env, user, text string) error {
	command, err := crontab(ctx, env, user, "-")
	if err == nil {
		command.Stdin = strings.NewReader(text)
		_, err = env.Succeed(ctx, command)
	}
	return err
}
