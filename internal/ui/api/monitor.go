package api

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"brine/internal/fleet/keys"
	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/ui/report"
)

const (
	probeTime  = 5 * time.Second
	recentJobs = 20
)

type counters struct {
	// responses are counted by the first digit of their status.
	responses     [6]atomic.Int64
	refusedLogins atomic.Int64
}

func (c *counters) count(status int) {
	c.responses[status/100].Add(1)
}

// health needs no login, so it tells no more than whether the master and its store answer.
func (s *Server) health(ctx context.Context, _ *exchange) (value.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	if _, err := s.master.Jobs(ctx, operator.Search{Before: "0", Limit: 1}); err != nil {
		s.log.Warn("the health check failed", "error", err)
		return nil, failf(http.StatusServiceUnavailable, "the master or its job store does not answer")
	}
	return value.DictOf("status", http.StatusOK, "return", "healthy"), nil
}

// exposition is Prometheus's text format. No label holds a user's text, so none needs escaping.
type exposition struct {
	strings.Builder
	name string
}

func (e *exposition) family(name, kind, help string) *exposition {
	e.name = "brine_" + name
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", e.name, help, kind)
	return e
}

func (e *exposition) sample(amount int) {
	fmt.Fprintf(e, "%s %d\n", e.name, amount)
}

func (e *exposition) labelled(label, text string, amount int) {
	fmt.Fprintf(e, "%s{%s=%q} %d\n", e.name, label, text, amount)
}

func (s *Server) metrics(ctx context.Context, x *exchange) (value.Value, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	page, up := &exposition{}, 1
	if err := s.measureFleet(ctx, page); err != nil {
		s.log.Warn("cannot measure the fleet", "error", err)
		up = 0
	}
	page.family("master_up", "gauge", "Whether the master and its job store answer.").sample(up)
	page.family("api_refused_logins_total", "counter", "Logins that were refused.").sample(int(s.counters.refusedLogins.Load()))
	page.family("api_responses_total", "counter", "Responses, by class of status.")
	for class := 2; class < len(s.counters.responses); class++ {
		page.labelled("code", fmt.Sprintf("%dxx", class), int(s.counters.responses[class].Load()))
	}
	x.write("text/plain; version=0.0.4; charset=utf-8", page.String())
	return nil, nil
}

func (s *Server) measureFleet(ctx context.Context, page *exposition) error {
	for _, gauge := range []struct{ name, runner, help string }{
		{"minions_connected", "manage.present", "Minions that are connected."},
		{"jobs_unfinished", "jobs.active", "Jobs that some machine is running or is waited for."},
	} {
		_, returned, err := s.master.Runner(ctx, job.Call{Function: gauge.runner}, false)
		if err != nil {
			return err
		}
		answer := returned.Result().Value
		items, _ := value.Items(answer)
		dict, _ := answer.(*value.Dict)
		page.family(gauge.name, "gauge", gauge.help).sample(len(items) + dict.Len())
	}
	all, err := s.master.Keys(ctx)
	if err != nil {
		return err
	}
	statuses := map[keys.Status]int{}
	for _, key := range all {
		statuses[key.Status]++
	}
	page.family("keys", "gauge", "Minions' keys, by status.")
	for _, name := range []string{"accepted", "unaccepted", "rejected", "denied"} {
		page.labelled("status", name, statuses[keys.StatusNamed(name)])
	}
	jobs, err := s.master.Jobs(ctx, operator.Search{Limit: recentJobs})
	if err != nil {
		return err
	}
	outcomes := map[job.Outcome]int{}
	for _, listed := range jobs {
		for _, count := range listed.Counts {
			outcomes[count.Outcome] += count.Targets
		}
	}
	page.family("recent_targets", "gauge", fmt.Sprintf("Targets of the latest %d jobs, by outcome.", recentJobs))
	for _, outcome := range report.Outcomes() {
		page.labelled("outcome", string(outcome), outcomes[outcome])
	}
	return nil
}
