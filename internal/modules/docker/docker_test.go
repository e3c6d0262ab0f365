package docker_test

import (
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/docker"
	"brine/internal/modules/statetest"
)

func TestAgainstAFakeDaemon(t *testing.T) {
	if !statetest.InThrowaway(t) {
		return
	}
	const running = "docker_container.running"
	m := statetest.New(t, call.NewRegistry(docker.Register))
	m.SetupOf(running)
	for _, step := range [][2]string{
		{"", "added"},
		{"environment: [{TOKEN: first-secret}, DEBUG=1]", "'Env': {'old': [], 'new': ['DEBUG', 'TOKEN']}"},
		{"environment: {TOKEN: other-secret, DEBUG: 1}", "'Env': {'old': ['TOKEN'], 'new': ['TOKEN']}"},
		{"command: sh -c 'a b', cap_add: NET_ADMIN, restart_policy: 'on-failure:3', mem_limit: 1g", "1073741824"},
		{"port_bindings: ['127.0.0.1:53-54:53-54/udp', 81], binds: {/srv: {bind: /data, ro: true}}", "'54/udp': [{'HostIp': '127.0.0.1', 'HostPort': '54'}]"},
		{"log_driver: syslog, log_opt: [tag=web], ulimits: [nofile=1:2], labels: [a], privileged: true", "syslog"},
		{"", "'Privileged': {'old': True, 'new': False}"},
		{"networks: [{old: [{aliases: [www]}, {ipv4_address: 192.0.2.9}]}]", "{'container': {'Networks': {'bridge'"},
	} {
		changes := value.Repr(m.Settle(running, "{name: web, image: old, "+step[0]+"}"))
		if !strings.Contains(changes, step[1]) || strings.Contains(changes, "secret") {
			t.Errorf("%s gave %s", step[0], changes)
		}
	}

	// A replacement that cannot be made leaves what was there.
	m.Refuses(running, "{name: web, image: old, tty: true, networks: [missing]}", "missing")
	m.Refuses("docker_network.present", "{name: old, driver: missing}", "plugin not found")
	m.Settle("docker_network.present", "{name: old, internal: true}")
	m.Settled(running, "{name: web, image: old, networks: [{old: [{aliases: [www]}, {ipv4_address: 192.0.2.9}]}]}")

	m.Refuses(running, "{name: web, image: old, port_bindings: ['1-3:1-2']}", "differ in length")
	m.Refuses("docker_container.absent", "{name: web}", "force")
	m.Refuses("docker_volume.present", "{name: old, driver: other}", "lose its data")
	m.Returns("docker.stop", "{name: web}", "{'old': 'running', 'new': 'stopped'}")
	m.Returns("docker.inspect_volume", "{name: old}", "'Driver': 'local'")

	const run = "docker_container.run"
	m.Refuses(run, "{name: once, image: old, command: ['false']}", "return code of 1")
	m.Refuses(run, "{name: once, image: old}", "replace")
	report, err := m.Apply(run, "{name: once, image: old, command: ['false'], replace: true, failhard: false, auto_remove: true}")
	if changes := value.Repr(report.Changes); err != nil || !strings.Contains(changes, "'ExitCode': 1, 'Logs': 'output") {
		t.Errorf("got %s, %v", changes, err)
	}
	m.Returns("docker.exists", "{name: once}", "False")
}
