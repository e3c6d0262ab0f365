package master

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"brine/internal/fleet/acl"
	"brine/internal/fleet/bus"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
)

const (
	maxWord = 64
	maxStep = 200
	// ownClaim is the claim of a job that its target started itself.
	ownClaim = "own"
	// maxCalls is how many functions one job may run.
	maxCalls = 1000
)

// isWord admits only what every store can hold as text, since one bad change would fail its whole group.
func isWord(text string) bool {
	return len(text) <= maxWord && !strings.ContainsFunc(text, func(char rune) bool { return char <= ' ' || char > '~' })
}

func checkRun(run wire.Run) error {
	if _, err := job.TimeOf(run.JID); err != nil || run.Claim == "" || !isWord(run.Claim) {
		return bus.Refuse("the job id or the claim is malformed")
	}
	return nil
}

// checkReturn also drops an outputter that is not a plain name.
func checkReturn(returned *job.Return) error {
	if size := max(returned.Data.PlainSize(), len(returned.Data)); size > job.MaxReturn || len(returned.Data) == 0 {
		return bus.Refuse("a return must be 1 to %d bytes", job.MaxReturn)
	}
	if !isWord(returned.Outputter) {
		returned.Outputter = ""
	}
	return nil
}

func (s *session) calls(_ context.Context, jid string) (job.Calls, error) {
	if record := s.jobs.openFor(jid, s.id); record != nil {
		return record.Request.Calls, nil
	}
	return nil, s.notOpen(jid)
}

func (s *session) upload(ctx context.Context, query wire.UploadQuery) ([]byte, error) {
	if record := s.jobs.openFor(query.JID, s.id); record != nil && slices.Contains(record.Request.Attachments, query.Hash) {
		return s.uploads.part(ctx, query.Hash, query.Offset)
	}
	return nil, s.notOpen(query.JID)
}

func (s *session) notOpen(jid string) error {
	if !s.jobs.isRecovered() {
		return errStoreDown
	}
	return bus.Refuse("the job %.20q is not open for this minion, or has no such file", jid)
}

func (s *session) claim(ctx context.Context, run wire.Run) (bool, error) {
	if err := checkRun(run); err != nil {
		return false, err
	}
	stored, err := s.jobs.commit(ctx, job.Claim(run.JID, s.id, run.Claim))
	granted := stored.State == job.StateRunning && stored.Claim == run.Claim
	if granted {
		s.jobs.heard(s.id, run)
	}
	return granted, err
}

func (s *session) beat(ctx context.Context, run wire.Run) (wire.None, error) {
	if err := checkRun(run); err != nil {
		return wire.None{}, err
	}
	return wire.None{}, s.jobs.beat(ctx, s.id, run)
}

func (t *tracker) beat(ctx context.Context, minion string, run wire.Run) error {
	if t.heard(minion, run) {
		return nil
	}
	// The run was given up on, and is alive after all.
	revival := job.Claim(run.JID, minion, run.Claim)
	revival.FromPending = false
	_, err := t.commit(ctx, revival)
	return err
}

// result acknowledges a return, by answering, only once the store has committed it or never can.
func (s *session) result(ctx context.Context, result wire.Result) (wire.None, error) {
	if err := checkRun(result.Run); err != nil {
		return wire.None{}, err
	}
	if err := checkReturn(&result.Return); err != nil {
		return wire.None{}, err
	}
	if result.Own != nil {
		return wire.None{}, s.recordOwn(ctx, result)
	}
	jid := result.Run.JID
	changes := []job.Change{job.Finish(jid, s.id, result.Run.Claim, result.Return)}
	if result.Interrupted {
		changes[0].FromPending = false
		changes = append([]job.Change{job.Withdraw(jid, s.id, "It was stopped before it began the job")}, changes...)
	}
	stored, err := s.jobs.commit(ctx, changes...)
	if err == nil && stored.State == job.StateUnknown {
		s.log.Warn("dropped a return for a job that was pruned, or that did not target its sender",
			"jid", jid, "minion", s.id, "retcode", result.Return.Retcode)
	}
	return wire.None{}, err
}

func (s *session) seal(jid string) []byte {
	sum := hmac.New(sha256.New, s.key.Seed())
	fmt.Fprintf(sum, "brine ticket\x00%s\x00%s", jid, s.id)
	return sum.Sum(nil)
}

func (s *session) ticket(context.Context, wire.None) (wire.Ticket, error) {
	jid := s.jobs.nextJID()
	return wire.Ticket{JID: jid, Seal: s.seal(jid)}, nil
}

// label notes where in a minion's schedule a job is from. Metadata that is too large or malformed does not cost the job its record.
func label(record *job.Job, scheduled *wire.Scheduled) {
	const maxName, maxMetadata = 255, 32 << 10
	if scheduled == nil {
		return
	}
	record.Schedule = fmt.Sprintf("%.*s", maxName, scheduled.Name)
	if scheduled.Metadata.PlainSize() <= maxMetadata {
		record.Request.Metadata, _ = job.Unpack[value.Value](scheduled.Metadata)
	}
}

// recordOwn records a job that the minion started, under a jid that this master gave it.
func (s *session) recordOwn(ctx context.Context, result wire.Result) error {
	jid := result.Run.JID
	size := result.Own.Calls.PlainSize()
	if !hmac.Equal(result.Own.Seal, s.seal(jid)) {
		return bus.Refuse("the job id was not issued to this minion")
	}
	var calls job.Calls
	if size <= wire.MaxOwnCalls {
		calls, _ = job.Unpack[job.Calls](result.Own.Calls)
	}
	if len(calls) == 0 || len(calls) > maxCalls {
		return bus.Refuse("the job's functions and arguments are malformed or too large")
	}
	if err := s.roster.spendOnOwnJob(ctx, s.id, len(result.Return.Data)+size); err != nil {
		return err
	}
	record := &job.Job{JID: jid, User: acl.MinionPrefix + s.id, Own: true, Request: job.Request{Calls: calls, Target: s.id, TargetType: "glob"}}
	label(record, result.Own.Scheduled)
	err := s.jobs.ledger.Create(ctx, record, []string{s.id})
	if errors.Is(err, job.ErrExists) {
		// Usually this is the same return, sent again. After the clock was set back, it may be another job.
		if record, err = s.jobs.ledger.Job(ctx, jid); err == nil && !record.Own {
			return bus.Refuse("the job id has been used since it was issued")
		}
	}
	if err != nil {
		return err
	}
	if err := s.jobs.finishOwn(ctx, jid, s.id, result.Return); err != nil {
		return err
	}
	s.jobs.announceOutcome(jid, record, job.Finish(jid, s.id, ownClaim, result.Return).To)
	return nil
}
