//go:build linux

package fleet

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"brine/internal/fleet/events"
	"brine/internal/job"
	"brine/internal/lang/value"
	"brine/internal/store/storetest"
	"brine/internal/ui/report"
)

const (
	password = "sesame"
	markup   = `<img src=x onerror="document.title='run'"><b>bold</b>`
)

// site is a master with the API, where ops may do anything and guest may only ping.
type site struct {
	*master
	url, folder string
}

func startSite(t *testing.T) site {
	port := storetest.FreePort(t)
	started := startMaster(t, storetest.Folder(t), value.DictOf(
		"job_silence_timeout", 12, // A minion that is only slow beats twice in this time.
		"sharedsecret", password,
		"rest_cherrypy", value.DictOf("host", "127.0.0.1", "port", port, "disable_ssl", true),
		"netapi_enable_clients", value.NewList("local", "runner", "wheel"),
		"external_auth", value.DictOf("sharedsecret", value.DictOf("ops", value.NewList(".*", "@runner", "@wheel"), "guest", value.NewList("test.ping"))),
	))
	opened := site{started, fmt.Sprintf("http://127.0.0.1:%d", port), started.Args[len(started.Args)-1]}
	storetest.Start(t, &storetest.Process{Args: []string{os.Getenv(binaryVariable), "api", "-c", opened.folder}})
	storetest.Eventually(t, time.Minute, func() error { return opened.post("/login", "ops", nil, new(any)) })
	return opened
}

func (s site) post(path, user string, fields url.Values, into any) error {
	form := url.Values{"username": {user}, "password": {password}, "eauth": {"sharedsecret"}}
	maps.Copy(form, fields)
	response, err := http.PostForm(s.url+path, form)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}

// command returns a command's standard output and exit status.
func (s site) command(t *testing.T, name string, args ...string) ([]byte, int) {
	command := exec.CommandContext(t.Context(), os.Getenv(binaryVariable), slices.Concat([]string{name, "-c", s.folder}, args)...)
	output, _ := command.Output()
	return output, command.ProcessState.ExitCode()
}

const surfacesState = `
settings:
  test.succeed_with_changes
migrate:
  cmd.run:
    - name: sh %s
restart:
  test.nop:
    - require:
      - migrate
`

// The minion "silent" freezes its own daemon.
const surfacesScript = `
case $MINION in
  bad) cat "$0.error" >&2; exit 3 ;;
  silent) kill -STOP "$(cat "$0.pid")" ;;
esac
`

func TestEverySurfaceGivesTheSameVerdicts(t *testing.T) {
	fleet := startSite(t)
	fleet.startMinion(t, "good", storetest.Folder(t), fleet.port)
	fleet.startMinion(t, "bad", storetest.Folder(t), fleet.port)
	silent := fleet.startMinion(t, "silent", storetest.Folder(t), fleet.port)
	defer silent.Signal(syscall.SIGCONT)
	script := filepath.Join(fleet.files, "migrate")
	for name, text := range map[string]string{"app.sls": fmt.Sprintf(surfacesState, script), "migrate": surfacesScript, "migrate.error": markup, "migrate.pid": fmt.Sprint(silent.PID())} {
		storetest.Must(t, os.WriteFile(filepath.Join(fleet.files, name), []byte(text), 0o600))
	}
	want := job.Tally{"good": job.Succeeded, "bad": job.Failed, "silent": job.NoAnswer}
	agree := func(t *testing.T, surface string, got job.Tally) {
		t.Helper()
		if !maps.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", surface, got, want)
		}
	}

	fromEvents := fleet.watchOutcomes(t, len(want))
	output, status := fleet.command(t, "exec", "--out=junit", "*", "state.apply", "app")
	jid, fromJUnit := readJUnit(t, output)
	agree(t, "JUnit", fromJUnit)
	agree(t, "the event bus", <-fromEvents)

	var why report.Report
	output, whyStatus := fleet.command(t, "why", "--out=json")
	storetest.Must(t, json.Unmarshal(output, &why))
	agree(t, "why", why.Tally())
	if status != job.ExitFailed || whyStatus != status || why.JID != jid {
		t.Errorf("exec exits with %d for %s, and why with %d for %s", status, jid, whyStatus, why.JID)
	}

	var listed struct{ Outcomes job.Tally }
	output, _ = fleet.command(t, "run", "--out=json", "jobs.list_job", jid)
	storetest.Must(t, json.Unmarshal(output, &listed))
	agree(t, "jobs.list_job", listed.Outcomes)

	var asked struct {
		Return []struct{ Outcomes job.Tally }
	}
	storetest.Must(t, fleet.post("/run", "ops", url.Values{"client": {"runner"}, "fun": {"jobs.list_job"}, "jid": {jid}}, &asked))
	agree(t, "the API", asked.Return[0].Outcomes)

	var successes map[string]bool
	output, _ = fleet.command(t, "run", "--out=json", "jobs.exit_success", jid)
	storetest.Must(t, json.Unmarshal(output, &successes))
	if !maps.Equal(successes, map[string]bool{"good": true, "bad": false, "silent": false}) {
		t.Errorf("jobs.exit_success gives %v", successes)
	}

	t.Run("page", func(t *testing.T) {
		page := openPage(t, fleet.url)
		page.logIn("ops")
		agree(t, "the page", page.outcomes(jid))
		page.checkMarkupStaysText()
		page.checkGuestSeesOnlyOwnJobs(fleet, jid)
	})

	output, status = fleet.command(t, "why", "--retry", "--out=junit", jid)
	if _, retried := readJUnit(t, output); status != job.ExitFailed || !maps.Equal(retried, job.Tally{"bad": job.Failed}) {
		t.Errorf("a retry exits with %d and gives %v, want only the machine that failed", status, retried)
	}
}

// watchOutcomes gives what the events say, once they have settled count machines.
func (s site) watchOutcomes(t *testing.T, count int) <-chan job.Tally {
	listening, done := make(chan struct{}), make(chan job.Tally, 1)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	ctx = events.OnListening(ctx, func() error { close(listening); return nil })
	go func() {
		defer cancel()
		tally := job.Tally{}
		_ = s.Events(ctx, "salt/job/*/*/*", func(event events.Event) error {
			outcome := map[value.Value]job.Outcome{true: job.Succeeded, false: job.Failed}[event.Data.At("success")]
			if strings.Contains(event.Tag, "/missing/") {
				outcome = job.Outcome(value.Str(event.Data.At("outcome")))
			}
			tally[value.Str(event.Data.At("id"))] = outcome
			if len(tally) == count {
				cancel()
			}
			return nil
		})
		done <- tally
	}()
	select {
	case <-listening:
	case <-done:
		t.Fatal("cannot listen for events")
	}
	return done
}

func readJUnit(t *testing.T, text []byte) (jid string, tally job.Tally) {
	var document struct {
		JID    string `xml:"name,attr"`
		Suites []struct {
			Name     string `xml:"name,attr"`
			Failures int    `xml:"failures,attr"`
			Errors   []struct {
				Kind job.Outcome `xml:"type,attr"`
			} `xml:"testcase>error"`
		} `xml:"testsuite"`
	}
	storetest.Must(t, xml.Unmarshal(text, &document))
	tally = job.Tally{}
	for _, suite := range document.Suites {
		switch {
		case len(suite.Errors) > 0:
			tally[suite.Name] = suite.Errors[0].Kind
		case suite.Failures > 0:
			tally[suite.Name] = job.Failed
		default:
			tally[suite.Name] = job.Succeeded
		}
	}
	return document.JID, tally
}
