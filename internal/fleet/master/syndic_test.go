package master_test

import (
	"context"
	"testing"

	"brine/internal/config"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/minion"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store/storetest"
)

// A syndic that lists a minion of the master's own, and then answers for it, gets nowhere.
func TestSyndicCannotAnswerForADirectMinion(t *testing.T) {
	f := newFleet(t, "order_masters", true, "gather_job_timeout", 600)
	f.startMinion("direct")()
	settings := f.minionSettings("relay")
	settings.Role = config.Syndic
	uplink, err := minion.New(f.machine(settings))
	storetest.Must(t, err)
	routes := bus.Routes[*fleet]{}
	bus.Route(routes, wire.ListTargets, func(*fleet, context.Context, job.Request) ([]string, error) {
		return []string{"direct", "behind"}, nil
	})
	above, stayConnected := uplink.AsSyndic(routes.For(f))
	go stayConnected(t.Context())
	_, err = wire.JoinSyndic.Ask(t.Context(), above, wire.None{})
	storetest.Must(t, err)

	started := f.submit(request("*", "test.ping"))
	granted, err := wire.ClaimAll.Ask(t.Context(), above, wire.Group{JID: started.JID, Claim: "c", Minions: []string{"direct", "behind"}})
	if err != nil || !value.Equal(value.ListOf(granted), value.NewList("behind")) {
		t.Errorf("was granted %v: %v", granted, err)
	}
	for _, id := range []string{"direct", "behind"} {
		returned := job.Finish(started.JID, id, "c", job.NewReturn(job.Result{Value: true})).To
		if _, err := wire.Relay.Ask(t.Context(), above, wire.Relayed{JID: started.JID, Claim: "c", Target: returned}); bus.Refused(err) != (id == "direct") {
			t.Errorf("answering for %s gave %v", id, err)
		}
	}
	if direct, behind := f.outcome(started.JID, "direct"), f.outcome(started.JID, "behind"); direct != job.Pending || behind != job.Succeeded {
		t.Errorf("the outcomes are %s and %s", direct, behind)
	}
	if _, err := wire.GetPillar.Ask(t.Context(), above, wire.PillarQuery{}); !bus.Refused(err) {
		t.Errorf("a syndic that asked for a pillar got %v", err)
	}
}
