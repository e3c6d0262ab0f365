package cli

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"brine/internal/job"
	"brine/internal/lang/value"
)

// targetFlags say which minions a job is for, and how long to wait for them.
type targetFlags struct {
	kind, delimiter      string
	timeout, waitOffline seconds
}

// seconds is an option that is a number of seconds, or a duration such as 2h.
type seconds time.Duration

func (s *seconds) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return errors.New("it must be a number of seconds, or a duration such as 90m")
	}
	*s = seconds(duration)
	return nil
}

func (s *seconds) String() string     { return fmt.Sprint(s.inSeconds()) }
func (s *seconds) inSeconds() float64 { return time.Duration(*s).Seconds() }
func (s *seconds) Type() string       { return "seconds" }

func (f *targetFlags) add(command *cobra.Command) {
	flags := command.Flags()
	for _, kind := range []struct{ name, short, meaning string }{
		{"pcre", "E", "a regular expression for ids"},
		{"list", "L", "a list of ids, with commas"},
		{"grain", "G", "GRAIN:GLOB"},
		{"grain-pcre", "P", "GRAIN:REGEX"},
		{"pillar", "I", "KEY:GLOB in the pillar"},
		{"pillar-pcre", "J", "KEY:REGEX in the pillar"},
		{"ipcidr", "S", "an address or a subnet"},
		{"nodegroup", "N", "the name of a nodegroup"},
		{"compound", "C", "an expression such as 'web* and G@os:Debian'"},
	} {
		name, short := kind.name, kind.short
		if flags.ShorthandLookup(short) != nil {
			short = ""
		}
		flags.BoolFuncP(name, short, "the target is "+kind.meaning, func(string) error {
			if f.kind != "" {
				return errors.New("a target has one type")
			}
			f.kind = strings.ReplaceAll(name, "-", "_")
			return nil
		})
	}
	flags.StringVar(&f.delimiter, "delimiter", "", "the `text` between the keys of a grain or pillar target (default \":\")")
	flags.VarP(&f.timeout, "timeout", "t", "how long minions have to take the job, besides gather_job_timeout")
	flags.Var(&f.waitOffline, "wait-offline", "hold the job this long, such as 8h, for minions that are away")
	addUnsupported(command, "range,R")
}

func (f *targetFlags) request(expression string, calls ...job.Call) job.Request {
	request := job.Request{Calls: calls, Target: expression, TargetType: cmp.Or(f.kind, "glob"), Delimiter: f.delimiter,
		Timeout: time.Duration(f.timeout), WaitOffline: time.Duration(f.waitOffline)}
	if f.kind == "list" {
		request.Target = value.ListOf(strings.Fields(strings.ReplaceAll(expression, ",", " ")))
	}
	return request
}
