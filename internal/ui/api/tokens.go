package api

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"sync"
	"time"

	"brine/internal/fleet/operator"
)

// Past this many tokens, a login ends the oldest one of the user who has most.
const maxTokens = 50_000

// session is one login.
type session struct {
	user          operator.Principal
	digest        [sha256.Size]byte
	start, expiry time.Time
	// life ends at expiry or logout.
	life context.Context
	end  context.CancelFunc
}

// tokens holds the logins in memory, by their tokens' digests.
type tokens struct {
	lifetime time.Duration
	mutex    sync.Mutex
	sessions map[[sha256.Size]byte]*session
}

func newTokens(lifetime time.Duration) *tokens {
	return &tokens{lifetime: lifetime, sessions: map[[sha256.Size]byte]*session{}}
}

func (t *tokens) issue(user operator.Principal) (string, *session) {
	secret := make([]byte, 20)
	rand.Read(secret)
	token, now := hex.EncodeToString(secret), time.Now()
	opened := &session{user: user, digest: sha256.Sum256([]byte(token)), start: now, expiry: now.Add(t.lifetime)}
	opened.life, opened.end = context.WithDeadline(context.Background(), opened.expiry)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if len(t.sessions) >= maxTokens {
		t.evict()
	}
	t.sessions[opened.digest] = opened
	context.AfterFunc(opened.life, func() { t.revoke(opened) })
	return token, opened
}

func (t *tokens) evict() {
	counts, oldest, most := map[string]int{}, map[string]*session{}, ""
	for _, open := range t.sessions {
		name := open.user.Name
		if counts[name]++; counts[name] > counts[most] {
			most = name
		}
		if oldest[name] == nil || open.start.Before(oldest[name].start) {
			oldest[name] = open
		}
	}
	oldest[most].end()
	delete(t.sessions, oldest[most].digest)
}

func (t *tokens) find(token string) *session {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if found := t.sessions[sha256.Sum256([]byte(token))]; found != nil && found.life.Err() == nil {
		return found
	}
	return nil
}

func (t *tokens) revoke(ended *session) {
	ended.end()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	delete(t.sessions, ended.digest)
}

func seconds(moment time.Time) float64 {
	return float64(moment.UnixMicro()) / 1e6
}
