package operator

import (
	"context"

	"brine/internal/fleet/acl"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// HookPrefix starts the tag of each event that comes from a webhook.
const HookPrefix = "salt/netapi/hook"

// Archive shows the stored jobs that its user may see. It needs no running master.
type Archive interface {
	// Jobs lists jobs, newest first.
	Jobs(ctx context.Context, search Search) ([]Listed, error)
	// Inspect calls each for a job's targets as they are now, in order of id, and returns its record.
	Inspect(ctx context.Context, look Look, each func(Sighting) error) (job.Job, error)
}

// Search picks jobs. Each part that is given must match.
type Search struct {
	Before string `msg:"before"`
	// Text is looked for in the jid, the user, the target, the functions and their positional arguments.
	Text string `msg:"text"`
	// Minion picks the jobs that targeted it, and counts only its outcome.
	Minion string `msg:"minion"`
	Limit  int    `msg:"limit"`
}

// Listed is a job with its targets' outcomes.
type Listed struct {
	Job    job.Job `msg:"job"`
	Counts []Count `msg:"counts"`
}

// Count is how many targets have one outcome.
type Count struct {
	Outcome job.Outcome `msg:"outcome"`
	Targets int         `msg:"targets"`
}

// Look says what to read of one job.
type Look struct {
	JID string `msg:"jid"`
	// Minion, if given, is the only target to read.
	Minion string `msg:"minion"`
	// Running leaves out the targets that are not running.
	Running bool `msg:"running"`
	// Data loads the returns.
	Data bool `msg:"data"`
}

// Sighting is a target and, if it is running, where it is.
type Sighting struct {
	Target   job.Target   `msg:"target"`
	Progress job.Progress `msg:"progress"`
}

// Principal is someone whom an admin has identified, with the rules that hold for them.
type Principal struct {
	Name  string        `msg:"name"`
	Rules []value.Value `msg:"rules"`
}

func (p *Principal) user() acl.User {
	return acl.User{Name: p.Name, Grant: &acl.Grant{Setting: "external_auth", Rules: p.Rules}}
}

// For returns a client that asks as someone else. The master allows that only to an admin.
func (c *Client) For(principal Principal) *Client {
	acting := *c
	acting.principal = &principal
	return &acting
}

// Jobs implements Archive.
func (c *Client) Jobs(ctx context.Context, search Search) ([]Listed, error) {
	got, err := c.inquire(ctx, request{Ask: askJobs, Search: search}, nil)
	return got.Jobs, err
}

// Inspect implements Archive.
func (c *Client) Inspect(ctx context.Context, look Look, each func(Sighting) error) (job.Job, error) {
	shown := map[string]bool{}
	got, err := c.inquire(ctx, request{Ask: askInspect, Look: look}, func(got reply) error {
		if shown[got.Target.Minion] {
			return nil
		}
		shown[got.Target.Minion] = true
		return each(Sighting{got.Target, got.Progress})
	})
	return got.Record, err
}

// Hook implements Service.
func (c *Client) Hook(ctx context.Context, path string, data *value.Dict) error {
	_, err := c.ask(ctx, request{Ask: askHook, Tags: path, Data: data}, nil, nil)
	return err
}
