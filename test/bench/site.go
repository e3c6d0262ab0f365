//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"brine/test/usage"
)

// site is a folder with the settings, trees and data of one master, minion and API, all on loopback.
type site struct {
	brine, root, api string
	random           *rand.Rand
	daemons          []*exec.Cmd
	figures          []figures
}

const sharedSettings = `root_dir: ROOT
brine_port: %d
file_roots: {base: [ROOT/states]}
pillar_roots: {base: [ROOT/pillar]}
enable_fqdns_grains: false
enable_gpu_grains: false
`

const masterSettings = `interface: 127.0.0.1
auto_accept: true
rest_cherrypy: {host: 127.0.0.1, port: %d, disable_ssl: true}
netapi_enable_clients: [local, runner]
sharedsecret: %s
external_auth: {sharedsecret: {bench: ['.*', '@runner']}}
`

func (s *site) configure() error {
	busPort, busErr := freePort()
	apiPort, apiErr := freePort()
	secret, shared := newSecret(), fmt.Sprintf(sharedSettings, busPort)
	s.api = fmt.Sprintf("http://127.0.0.1:%d/run eauth=sharedsecret username=bench password=%s", apiPort, secret)
	return errors.Join(busErr, apiErr,
		s.write("minion", shared+"id: box\nmaster: 127.0.0.1\n"), s.write("master", shared+fmt.Sprintf(masterSettings, apiPort, secret)))
}

func newSecret() string {
	return fmt.Sprintf("s%x%x", rand.Uint64(), rand.Uint64())
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// write makes a file in the site. ROOT in its text stands for the site's folder.
func (s *site) write(name, text string) error {
	path := filepath.Join(s.root, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(strings.ReplaceAll(text, "ROOT", s.root)), 0o644))
}

func (s *site) command(line string) *exec.Cmd {
	words := strings.Fields(line)
	command := exec.Command(s.brine, append([]string{words[0], "-c", s.root}, words[1:]...)...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

// serve starts daemons, and waits until the API gives the wanted answer to a form.
func (s *site) serve(form, wanted string, roles ...string) error {
	for _, role := range roles {
		daemon := s.command(role + " -l error")
		daemon.Stderr = os.Stderr
		if err := daemon.Start(); err != nil {
			return err
		}
		s.daemons = append(s.daemons, daemon)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		var answer bytes.Buffer
		err := s.post(form, &answer)
		if err == nil && strings.Contains(answer.String(), wanted) {
			return nil
		}
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("the daemons did not start: %s", &answer), err)
		}
	}
}

func (s *site) serveMaster() error {
	return s.serve("client=runner fun=manage.present", "[[]]", "master", "api")
}

func (s *site) serveFleet() error {
	return s.serve("client=local tgt=box fun=test.ping", "true", "master", "minion", "api")
}

func (s *site) stopDaemons() {
	for _, daemon := range s.daemons {
		_, _ = daemon.Process.Kill(), daemon.Wait()
	}
}

func (s *site) post(form string, answer io.Writer) error {
	words := strings.Fields(s.api + " " + form)
	values, err := url.ParseQuery(strings.Join(words[1:], "&"))
	if err != nil {
		return err
	}
	response, err := http.PostForm(words[0], values)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(answer, response.Body)
	return err
}

// trial is one command to time. It counts only if its output holds mark exactly count times.
type trial struct {
	work string
	// line is the words after `brine`, or the fields of a request to the API, which start with `client=`.
	line  string
	mark  string
	count int
}

func (s *site) time(trials ...trial) error {
	for _, trial := range trials {
		if err := s.timeOne(trial); err != nil {
			return fmt.Errorf("%s: %w", trial.work, err)
		}
	}
	return nil
}

func (s *site) timeOne(trial trial) error {
	// A child's peak memory starts from this process's, and the disk must not be busy with the inputs.
	debug.FreeOSMemory()
	resetPeak(os.Getpid())
	syscall.Sync()
	taken, output := figures{work: trial.work}, &counter{mark: []byte(trial.mark)}
	for _, daemon := range s.daemons {
		resetPeak(daemon.Process.Pid)
		taken.cpu -= usage.ProcessorTime(daemon.Process.Pid)
	}
	var err error
	began := time.Now()
	if strings.HasPrefix(trial.line, "client=") {
		err = s.post(trial.line, output)
	} else {
		command := s.command(trial.line)
		command.Stdout, command.Stderr = output, os.Stderr
		err = command.Run()
		if command.ProcessState != nil {
			taken.cpu += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
			taken.kilobytes = int64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // It is 32 bits on some systems.
		}
	}
	taken.time = time.Since(began)
	for _, daemon := range s.daemons {
		taken.cpu += usage.ProcessorTime(daemon.Process.Pid)
		taken.kilobytes += usage.PeakKilobytes(daemon.Process.Pid)
	}
	s.figures = append(s.figures, taken)
	if output.count != trial.count {
		return errors.Join(fmt.Errorf("the output holds %q %d times, not %d: %s", trial.mark, output.count, trial.count, output.head), err)
	}
	return nil
}

// counter counts a mark in output that is too large to keep.
type counter struct {
	mark, head, tail []byte
	count            int
}

func (c *counter) Write(data []byte) (int, error) {
	const shown = 1000
	c.head = append(c.head, data[:min(len(data), shown-len(c.head))]...)
	c.tail = append(c.tail, data...)
	c.count += bytes.Count(c.tail, c.mark)
	c.tail = append(c.tail[:0], c.tail[max(len(c.tail)-len(c.mark)+1, 0):]...)
	return len(data), nil
}

func resetPeak(pid int) {
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0) // At worst the figure is too high.
}
