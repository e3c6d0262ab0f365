package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/config"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store"
	"brine/internal/store/sqlite"
	"brine/internal/store/sqlstore"
	"brine/internal/store/storetest"
)

func TestBadSettingsAreNamed(t *testing.T) {
	for want, settings := range map[string]*value.Dict{
		`"mysql" is not supported`:   value.DictOf("master_job_cache", "mysql"),
		`"mongo" is not supported`:   value.DictOf("master_job_cache", "redis", "ext_job_cache", "mongo"),
		`unknown argument "tls"`:     value.DictOf("master_job_cache", "redis", "redis.tls", true),
		`unknown argument "sslcrl"`:  value.DictOf("ext_job_cache", "pgjsonb", "returner.pgjsonb.sslcrl", "/crl"),
		`a dict of host and port`:    value.DictOf("master_job_cache", "redis", "redis.cluster.startup_nodes", value.NewList("one")),
		`the redis settings: "port"`: value.DictOf("master_job_cache", "redis", "redis", value.DictOf("port", "many")),
	} {
		if _, err := store.Choose(config.New("/", config.Master, settings)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, without %s", value.Repr(settings), err, want)
		}
	}
}

// The file was written by the first release, and every later one must read it.
func TestFirstFormatStillOpens(t *testing.T) {
	path := filepath.Join(t.TempDir(), "jobs.db")
	data, err := os.ReadFile("testdata/jobs-1.db")
	storetest.Must(t, errors.Join(err, os.WriteFile(path, data, 0o600)))
	opened, err := sqlite.Open(t.Context(), path)
	storetest.Must(t, err)
	defer opened.Close()
	jobs, err := opened.List(t.Context(), "a", 1)
	storetest.Must(t, err)
	if got := value.Repr(jobs[0].Request.Calls.Arguments()); got != `['seq 400; exit 3', {'__kwarg__': True, 'cwd': '/'}]` || jobs[0].User != "root" {
		t.Errorf("the record is %s", value.Repr(jobs[0].Describe()))
	}
	targets := (&fixture{Store: opened}).loaded(t, jobs[0].JID)
	if result := targets[0].Result(); result.Retcode != 3 || !strings.HasSuffix(value.Str(result.Value), "399\n400") ||
		targets[1].Outcome() != job.NotStarted {
		t.Errorf("the targets are %+v", targets)
	}

	_, err = opened.Commit(t.Context(), sqlstore.Statement{SQL: "INSERT INTO brine_schema SELECT max(version) + 1 FROM brine_schema"})
	storetest.Must(t, err)
	if _, err := sqlite.Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Errorf("a later format gave %v", err)
	}
}
