// Package runners holds the functions that run on a master, for `brine run`.
package runners

import (
	"context"
	"time"

	"brine/internal/call"
	"brine/internal/fleet/events"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/modules/config"
	"brine/internal/modules/event"
	"brine/internal/modules/http"
	"brine/internal/modules/mine"
	"brine/internal/modules/test"
	"brine/internal/store/sqlstore"
)

// Master is the master that a runner runs on. The jobs that it starts are its user's, and need that user's permission.
type Master interface {
	operator.Service
	// Store is for reading.
	Store() job.Store
	// LastBeat returns what a running target last said of itself.
	LastBeat(jid, minion string) wire.Run
	// Presence says which of a target's minions are connected or, if ping is positive, answer within that time.
	Presence(ctx context.Context, kind string, target value.Value, ping time.Duration) ([]Presence, error)
	// AwaitReconnections waits until this master has run for as long as a job waits for a minion that is not connected.
	AwaitReconnections(ctx context.Context) error
	// Masters lists those of the cluster that are in touch with its lead, or this one alone.
	Masters() []Member
	// Pillar renders a minion's pillar, with grains laid over those that it has reported.
	Pillar(ctx context.Context, id string, grains *value.Dict, request call.PillarRequest) (*value.Dict, error)
	// Grains returns those that a minion last reported.
	Grains(id string) *value.Dict
	// StoredPillar returns the pillar that a minion was last given.
	StoredPillar(id string) *value.Dict
	// Mine returns all that a minion has shared, whoever it lets read it.
	Mine(id string) *value.Dict
	ChangeMine(ctx context.Context, id string, change call.MineChange) error
	// Local runs an execution function on the master's own machine, as part of the job jid. journal may be nil.
	Local(ctx context.Context, jid string, journal call.Journal, request job.Call) (job.Result, error)
	// Resume gives a runner's return: by waiting for it, from the store, or by running an interrupted orchestration again.
	Resume(ctx context.Context, jid string) (job.Return, error)
	// FetchGit has every master fetch the repositories of its files, or those of its pillar.
	FetchGit(ctx context.Context, ofPillar bool) error
	// Records holds what the master keeps besides jobs.
	Records() *sqlstore.Store
	Hub() *events.Hub
}

// Presence is what is known of one minion's daemon.
type Presence struct {
	ID               string
	Up               bool
	Address, Version string
}

// Member is one master, and how many minions it holds.
type Member struct {
	ID, Version string
	Leads       bool
	Minions     int
}

type masterKey struct{}

// With returns the context for what runs on a master. A runner needs a Master; a pillar needs only the Service.
func With(ctx context.Context, master operator.Service) context.Context {
	return context.WithValue(ctx, masterKey{}, master)
}

// From returns the master that ctx runs on, if it does, as an operator.Service or a Master.
func From[T operator.Service](ctx context.Context) (T, bool) {
	master, ok := ctx.Value(masterKey{}).(T)
	return master, ok
}

func masterOf(ctx context.Context) Master {
	return ctx.Value(masterKey{}).(Master)
}

// Register adds the runners. One that only asks is not recorded as a job.
func Register(r *call.Registry) {
	call.AddQuery[Active](r, "jobs.active")
	call.AddQuery[ExitSuccess](r, "jobs.exit_success")
	call.AddQuery[LastRun](r, "jobs.last_run")
	call.AddQuery[ListJob](r, "jobs.list_job")
	call.AddQuery[ListJobs](r, "jobs.list_jobs")
	call.AddQuery[ListJobsFilter](r, "jobs.list_jobs_filter")
	call.AddQuery[LookupJID](r, "jobs.lookup_jid")
	call.AddQuery[PrintJob](r, "jobs.print_job")
	call.AddFunction[Cancel](r, "jobs.cancel")
	call.AddQuery[Status](r, "manage.status")
	call.AddQuery[Up](r, "manage.up")
	call.AddQuery[Down](r, "manage.down")
	call.AddQuery[Masters](r, "manage.masters")
	call.AddQuery[Versions](r, "manage.versions")
	call.AddQuery[Present](r, "manage.present", "manage.list_state", "manage.joined", "manage.allowed", "manage.alived", "manage.reaped")
	call.AddQuery[NotPresent](r, "manage.not_present", "manage.list_not_state", "manage.not_joined",
		"manage.not_allowed", "manage.not_alived", "manage.not_reaped")
	call.AddQuery[Cached](r, "cache.grains", "cache.pillar", "cache.mine")
	call.AddFunction[ClearMine](r, "cache.clear_mine")
	call.AddFunction[ClearMineEntry](r, "cache.clear_mine_func")
	call.AddQuery[Setting](r, "config.get")
	call.AddQuery[config.Stored](r, "sdb.get")
	call.AddFunction[http.Query](r, "http.query")
	call.AddFunction[test.Arg](r, "test.arg")
	call.AddFunction[Sleep](r, "test.sleep")
	call.AddQuery[ShowPillar](r, "pillar.show_pillar")
	call.AddFunction[Update](r, "fileserver.update", "git_pillar.update")
	call.AddQuery[ClearFileLists](r, "fileserver.clear_file_list_cache")
	call.AddQuery[Environments](r, "fileserver.envs")
	call.AddQuery[FileList](r, "fileserver.file_list", "fileserver.dir_list")
	call.AddQuery[mine.Get](r, "mine.get")
	call.AddFunction[event.SendFromMaster](r, "event.send")
	call.AddFunction[Execute](r, "salt.execute")
	call.AddFunction[Cmd](r, "salt.cmd")
}
