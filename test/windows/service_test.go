//go:build linux

package windows

import (
	"fmt"
	"testing"
	"time"

	"brine/internal/store/storetest"
)

func TestServices(t *testing.T) {
	m := newSetUpMachine(t)
	m.shows(
		`{% set made = salt.service.create('base', 'C:/Program Files/Setup/setup.exe', 'serve=base', display_name='The Base', description='Serves', start_type='disabled') %}
{{ made.BinaryPath }} {{ made.StartType }} {{ made.Status }} {{ made.Description }} {{ made.ServiceType }}
{{ salt.service.get_service_name('the base') }} {{ 'base' in salt.service.get_all() }} {{ salt.service.available('BASE') }} {{ salt.service.status('none') }}`,
		`"C:/Program Files/Setup/setup.exe" serve=base Disabled Stopped Serves ['Win32 Own Process']`,
		"{'The Base': 'base'} True True False",
	)
	info := []string{"service.info", "base"}

	m.contains(m.apply("{base: service.running, none: service.running}", false, false), "it is disabled", "is not available")
	m.holdToRules("base: {service.running: [enable: true, timeout: 120]}", info...)
	m.contains(m.apply("{poke: test.succeed_with_changes, base: {service.running: [reload: true, watch: [poke]]}}", true, true), "Service restarted")
	m.expect(0, "{'StartType': 'Manual'}", "service.modify", "base", "start_type=manual")
	m.holdToRules("base: {service.dead: [enable: false]}", info...)
	m.converge("base: service.enabled")
	m.converge("base: service.disabled")
	m.shows(
		`{{ salt.service.start('base') }} {{ salt.service.info('base').StartType }} {{ salt.service.status('b?se') }} {{ salt.service.stop('base') }}
{{- salt.service.delete('base') }} {{ salt.service.missing('base') }}`,
		"True Manual {'base': True} TrueTrue True",
	)
}

func TestTheServiceInstallsAndRestartsItself(t *testing.T) {
	m := startMaster(newMachine(t), map[string]string{
		"win/repo-ng/far.sls": "far: {'1': {full_name: Far, installer: salt://far/add.cmd}}",
		"far/add.cmd":         `@reg add HKLM\Software\Microsoft\Windows\CurrentVersion\Uninstall\far /f /v DisplayName /d Far`,
	})
	m.service("install")
	m.service("start")
	defer m.service("uninstall")
	defer m.service("stop")
	m.await(`"win": true`, "exec", "win", "test.ping")
	if said, err := m.ask("exec", "win", "pkg.install", "far"); err != nil || said != `{ "win": { "far": { "old": "", "new": "1" } } }` {
		t.Errorf("an installer from the master gave %s, %v", said, err)
	}
	before, _ := m.ask("exec", "win", "grains.get", "pid")
	if said, err := m.ask("exec", "win", "service.restart", "brine-minion"); err != nil || said != `{ "win": true }` {
		t.Fatalf("got %s, %v", said, err)
	}
	storetest.Eventually(t, time.Minute, func() error {
		if after, err := m.ask("exec", "win", "grains.get", "pid"); err != nil || after == before {
			return fmt.Errorf("the process was %s, and is %s", before, after)
		}
		return nil
	})
}

// Wine lists users, and has stubs or nothing for the rest. Their success must not pass for a change.
func TestAccounts(t *testing.T) {
	m := newMachine(t)
	name, _ := m.call("environ.get", "USERNAME")
	m.expect(0, fmt.Sprint(name), "user.list_users")
	m.contains(
		m.apply("{staff: group.present, ann: {user.present: [shell: /bin/sh, uid: 7]}}", false, false),
		"is not there",
		`cannot have "shell" or "uid"`,
	)
}
