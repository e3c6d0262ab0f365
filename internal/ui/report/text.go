package report

import (
	"fmt"
	"strings"
	"time"

	"brine/internal/job"
)

const maxNamed = 8

// Why is the text of `brine why`. Like Plan, it holds minions' text as they sent it.
func (r *Report) Why() string {
	text := &strings.Builder{}
	fmt.Fprintf(text, "Job %s: %s on %s, by %s at %s\n", r.JID, r.Command, r.Target, r.User, r.Started.Format(time.DateTime+" MST"))
	r.writeProblems(text)
	return text.String()
}

// Plan is the text of `brine plan`.
func (r *Report) Plan() string {
	text := &strings.Builder{}
	for _, change := range r.Changes {
		fmt.Fprintf(text, "\n~ %s\n  on %s\n%s\n", change.State, Name(change.Minions), indent(change.Diff, "    "))
	}
	r.writeProblems(text)
	return strings.TrimPrefix(text.String(), "\n")
}

func (r *Report) writeProblems(text *strings.Builder) {
	for _, cause := range r.Causes {
		fmt.Fprintf(text, "\nFailed on %s\n", Name(cause.Minions))
		if cause.State != "" {
			fmt.Fprintf(text, "  state    %s\n", cause.State)
		}
		if cause.Source != "" {
			fmt.Fprintf(text, "  at       %s\n", cause.Source)
		}
		fmt.Fprintf(text, "  error    %s\n", strings.TrimSpace(indent(cause.Error, "           ")))
		if cause.Blocked != nil {
			fmt.Fprintf(text, "  blocked  %s\n", abridge(cause.Blocked))
		}
		if last := cause.LastSuccess; last != nil {
			fmt.Fprintf(text, "  last ok  on %s at %s, in job %s\n", last.Minion, last.At.Format(time.DateTime+" MST"), last.JID)
		}
	}
	for _, absent := range r.Missing {
		title := map[job.Outcome]string{job.NoAnswer: "No answer from", job.NotStarted: "Not started on"}[absent.Outcome]
		fmt.Fprintf(text, "\n%s %s\n  %s\n", title, Name(absent.Minions), absent.Reason)
	}
}

// Name counts machines and names the first few.
func Name(minions []string) string {
	if len(minions) == 1 {
		return "1 machine: " + minions[0]
	}
	return fmt.Sprintf("%d machines: %s", len(minions), abridge(minions))
}

func abridge(names []string) string {
	if len(names) <= maxNamed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
}
