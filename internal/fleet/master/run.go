package master

import (
	"cmp"
	"fmt"
	"time"

	"brine/internal/fleet/bus"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/msgpack"
)

const (
	// An offer is also made whenever its minion connects, so this is only for one that was lost.
	offerInterval = 3 * time.Second
	// A minion that has been away for longer is not waited for, unless the job asks.
	awayTime = time.Minute
	// A job is released only as fast as it is taken, so that no deadline runs while the master works through a queue.
	// An offer is unanswered until its target moves on, or for answerTime.
	maxUnanswered = 1024
	answerTime    = time.Second
	// Larger arguments are left out of an offer.
	maxOfferedCalls = bus.MaxInline / 10
)

// run is an unfinished job. The tracker's mutex guards it.
type run struct {
	*tracker
	record *job.Job
	offer  wire.JobOffer
	// window is how long a target has to claim the job once it is released, and silence how long it may then go unheard.
	window, silence time.Duration

	slots map[string]*slot
	// waiting are not yet released, in order. live are released and open.
	waiting    []*slot
	live       map[string]*slot
	unanswered int
	// pace says from counts how many may be live. resting holds the times at which finished targets' places come free.
	pace    job.Pace
	counts  map[job.Outcome]int
	resting []time.Time
	// stopped is why no more targets are released, if so.
	stopped   string
	followers map[*follower]struct{}
}

// slot is one target of a run.
type slot struct {
	job.Target
	released, deadline, nextOffer time.Time
	// heard is the tracker's uptime at the last sign of life.
	heard    time.Duration
	heardAt  time.Time
	pid      int
	progress job.Progress
	// closing is set while a change that ends the wait is on its way to the store.
	closing bool
	// unanswered says that the run counts it so.
	unanswered bool
}

func (t *tracker) newRun(record job.Job, count int, targetAt func(int) job.Target) (*run, error) {
	request := record.Request
	pace, err := request.Rollout.Pace(count)
	if err != nil {
		return nil, err
	}
	timeout := cmp.Or(request.Timeout, t.settings.Timeout)
	made := &run{
		tracker: t, record: &record, offer: wire.JobOffer{JID: record.JID, User: record.User}, pace: pace, counts: map[job.Outcome]int{},
		window: max(timeout+cmp.Or(request.Gather, t.settings.Gather), request.WaitOffline), silence: max(timeout, t.settings.Silence),
		slots: make(map[string]*slot, count), live: map[string]*slot{}, followers: map[*follower]struct{}{},
	}
	calls, err := msgpack.Marshal(request.Calls)
	if len(calls) <= maxOfferedCalls {
		made.offer.Calls = request.Calls
	}
	places := make([]slot, count)
	for i := range places {
		place := &places[i]
		target := targetAt(i)
		place.Target = target
		made.slots[target.Minion] = place
		made.counts[target.Outcome()]++
		if target.State == job.StatePending {
			made.waiting = append(made.waiting, place)
		}
	}
	return made, err
}

func (r *run) tick(now time.Time) {
	for _, place := range r.live {
		if now.Sub(place.released) > answerTime {
			r.stopCounting(place)
		}
		r.attend(place, now)
	}
	r.release(now)
}

// release lets waiting targets have the job, as far as the batch allows.
func (r *run) release(now time.Time) {
	for len(r.resting) > 0 && !r.resting[0].After(now) {
		r.resting = r.resting[1:]
	}
	for len(r.waiting) > 0 && (r.stopped != "" || r.unanswered < maxUnanswered && len(r.live)+len(r.resting) < r.pace.Width(r.counts)) {
		place := r.waiting[0]
		r.waiting = r.waiting[1:]
		if place.State != job.StatePending {
			continue
		}
		r.live[place.Minion] = place
		if r.stopped == "" {
			place.released, place.deadline = now, now.Add(r.window)
		}
		offered := len(r.outbox)
		r.attend(place, now)
		if len(r.outbox) > offered {
			place.unanswered = true
			r.unanswered++
		}
	}
}

func (r *run) stopCounting(place *slot) {
	if place.unanswered {
		place.unanswered = false
		r.unanswered--
	}
}

// stop withdraws the job from the targets that it has not been released to.
func (r *run) stop(reason string) {
	r.stopped = cmp.Or(r.stopped, reason)
	r.release(time.Now())
}

// attend does what is due for a live target.
func (r *run) attend(place *slot, now time.Time) {
	switch {
	case place.closing:
	case place.State == job.StateRunning:
		if r.uptime-place.heard > r.silence {
			r.close(place, job.GiveUp(r.record.JID, place.Minion, place.Claim, place.describeSilence()))
		}
	case place.released.IsZero():
		r.close(place, job.Withdraw(r.record.JID, place.Minion, r.stopped+"; the job was not started"))
	case now.After(place.deadline) || !now.Before(place.nextOffer):
		r.offerOrWithdraw(place, now)
	}
}

func (r *run) offerOrWithdraw(place *slot, now time.Time) {
	place.nextOffer = now.Add(offerInterval)
	to := r.roster.route(place.Minion)
	if to != nil && !now.After(place.deadline) {
		if r.behindHeldJob(place.Minion) {
			place.nextOffer = now
			return
		}
		made := offer{to, r.offer}
		if to.role == wire.RoleSyndic {
			made.JobOffer = wire.JobOffer{JID: r.record.JID, Minion: place.Minion}
		}
		r.outbox = append(r.outbox, made)
		return
	}
	away, why := r.roster.absence(place.Minion)
	request := r.record.Request
	if now.After(place.deadline) || away > awayTime && request.Timeout == 0 && request.WaitOffline == 0 {
		r.close(place, job.Withdraw(r.record.JID, place.Minion, why+"; the job was not started"))
	}
}

// behindHeldJob keeps the jobs that were held for a minion in order, one at a time, as their user would have run them.
func (r *run) behindHeldJob(minion string) bool {
	if r.record.Request.WaitOffline == 0 {
		return false
	}
	for jid, other := range r.runs {
		if jid < r.record.JID && other.record.Request.WaitOffline > 0 && other.live[minion] != nil {
			return true
		}
	}
	return false
}

func (r *run) close(place *slot, change job.Change) {
	place.closing = true
	r.propose(&proposal{change: change})
}

func (s *slot) describeSilence() string {
	reason := "Silent since " + s.heardAt.UTC().Format(timeLayout)
	if s.progress.Step != "" {
		reason += fmt.Sprintf(", in the state %q (%d of %d)", s.progress.Step, s.progress.Done+1, s.progress.Total)
	}
	return reason + "; it took the job, and the result is unknown"
}

// observe takes in a target as the store has it.
func (r *run) observe(place *slot, stored job.Target) {
	if stored.State == job.StateUnknown {
		stored = job.Target{Minion: place.Minion, State: job.StateNotStarted, Reason: "The job store has lost the job, so the result is unknown"}
		if place.State == job.StateRunning {
			stored.State = job.StateSilent
		}
	}
	place.closing = false
	if stored.State == place.State {
		return
	}
	r.stopCounting(place)
	r.counts[place.Outcome()]--
	r.counts[stored.Outcome()]++
	place.Target = stored
	place.Return.Data = nil
	if stored.State.Open() {
		r.live[place.Minion] = place
		place.heard = r.uptime
		place.heardAt = time.Now()
		r.release(place.heardAt)
		return
	}
	for follower := range r.followers {
		follower.add(stored)
	}
	rollout := r.record.Request.Rollout
	if r.live[place.Minion] != nil && rollout.Wait > 0 && stored.State != job.StateNotStarted {
		r.resting = append(r.resting, time.Now().Add(rollout.Wait))
	}
	delete(r.live, place.Minion)
	r.stopIfFailed(stored)
	r.release(time.Now())
	if len(r.live) == 0 && len(r.waiting) == 0 {
		delete(r.runs, r.record.JID)
		for follower := range r.followers {
			follower.end()
		}
	}
}

func (r *run) stopIfFailed(target job.Target) {
	r.stopped = cmp.Or(r.stopped, r.pace.Stops(target, r.counts))
}
