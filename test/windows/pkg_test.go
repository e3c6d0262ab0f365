//go:build linux

package windows

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/store/storetest"
	"brine/test/windows/wine"
)

const remembered = `C:\ProgramData\Brine\var\lib\brine\minion\winrepo\products.json`

// buildMSI puts into the tree an MSI that installs one file, and replaces its earlier versions.
func (m machine) buildMSI(file, name, version string, serial int) {
	wine.Need(m.t, "wixl")
	folder := m.t.TempDir()
	source := fmt.Sprintf(`<Wix xmlns="http://schemas.microsoft.com/wix/2006/wi">
<Product Id="%08d-1111-2222-ABCD-444444444444" UpgradeCode="%08d-1111-2222-3333-555555555555" Name="%s" Version="%s" Manufacturer="Example" Language="1033">
  <Package InstallerVersion="200" Compressed="yes"/>
  <MajorUpgrade DowngradeErrorMessage="A later version is installed."/>
  <Media Id="1" Cabinet="files.cab" EmbedCab="yes"/>
  <Directory Id="TARGETDIR" Name="SourceDir"><Directory Id="ProgramFilesFolder"><Directory Id="INSTALLDIR" Name="Example">
    <Component Id="Main" Guid="%08[1]d-1111-2222-3333-666666666666"><File Id="Note" Name="note.txt" Source="product.wxs" KeyPath="yes"/></Component>
  </Directory></Directory></Directory>
  <Feature Id="All" Level="1"><ComponentRef Id="Main"/></Feature>
</Product></Wix>`, serial, serial/10, name, version)
	storetest.Must(m.t, os.WriteFile(filepath.Join(folder, "product.wxs"), []byte(source), 0o644))
	m.Write(m.t, tree+file, "")
	command := exec.Command("wixl", "-o", m.Path(tree+file), "product.wxs")
	command.Dir = folder
	if output, err := command.CombinedOutput(); err != nil {
		m.t.Fatalf("%v\n%s", err, output)
	}
}

func (m machine) define(definitions string) {
	m.Write(m.t, tree+m.t.Name()+`\packages.sls`, strings.ReplaceAll(definitions, "$SETUP", setupExe))
}

func TestAnMSIThatRegistersAnotherName(t *testing.T) {
	m := newSetUpMachine(t)
	m.buildMSI(`msi\agent 1.0.msi`, "Zeta Endpoint Sensor", "1.0.77", 11)
	m.buildMSI(`msi\agent 2.0.msi`, "Zeta Sensor II", "2.0.0", 12)
	m.define(`
agent:
{% for version in ['1.0', '2.0'] %}
  '{{ version }}':
    full_name: Agent for {{ grains.os }}
    installer: salt://msi/agent {{ version }}.msi
    install_flags: /qn /norestart
    uninstaller: salt://msi/agent {{ version }}.msi
    uninstall_flags: /qn /norestart
    msiexec: true
{% endfor %}`)
	const installed, removed = "agent: {pkg.installed: [version: '1.0']}", "agent: pkg.removed"
	const note = `C:\Program Files (x86)\Example\note.txt`
	const changes = `{'agent': {'old': '', 'new': '1.0', 'registered name': 'Zeta Endpoint Sensor', 'registered version': '1.0.77'}}`

	m.contains(m.holdToRules(installed, "pkg.list_pkgs"), changes, "agent took the name 'Zeta Endpoint Sensor'")
	m.contains(m.read(remembered), `"format": 1`, "Zeta Endpoint Sensor")
	m.contains(m.read(note), "Zeta")
	m.expect(0, "{}", "pkg.install", "agent")
	m.contains(m.holdToRules(removed, "pkg.list_pkgs"), `'agent': {'old': '1.0', 'new': ''`)
	if m.has(note) || strings.Contains(m.read(remembered), "Zeta") {
		t.Error("the removal left something")
	}

	t.Log("The function gives the state's answer.")
	m.expect(0, changes, "pkg.install", "agent", "version='1.0'")
	m.apply(installed, true, false)

	t.Log("A product that came before Brine is known by its code.")
	storetest.Must(t, os.Remove(m.Path(remembered)))
	m.contains(
		m.apply(installed, true, true),
		`{'agent': {'old': '1.0', 'new': '1.0', 'install status': 'already installed', 'registered name': 'Zeta Endpoint Sensor'`,
	)

	t.Log("An upgrade takes yet another name.")
	m.expect(0, "{'agent': '2.0'}", "pkg.list_upgrades")
	m.contains(m.apply("agent: pkg.latest", true, true), `{'agent': {'old': '1.0', 'new': '2.0', 'registered name': 'Zeta Sensor II'}}`)
	m.apply("agent: pkg.latest", true, false)
	m.expect(0, `'agent': {'old': '2.0', 'new': ''`, "pkg.remove", "agent")
	m.apply(removed, true, false)
}

func TestAProductCodeAsTheUninstaller(t *testing.T) {
	m := newSetUpMachine(t)
	m.buildMSI("old.msi", "Installed By Hand", "3.0", 21)
	m.define("old: {'3.0': {full_name: Old, uninstaller: '{00000021-1111-2222-abcd-444444444444}'}}")
	m.Run(t, "msiexec", "/i", tree+"old.msi", "/qn")
	m.apply("old: pkg.installed", true, false)
	m.expect(0, `{'old': {'old': '3.0', 'new': '', 'registered name': 'Installed By Hand'}}`, "pkg.purge", "old")
}

func TestInstallersThatFail(t *testing.T) {
	m := newSetUpMachine(t)
	m.define(`
idle: {'1': {full_name: Idle, installer: '$SETUP'}}
fatal: {'1': {full_name: Fatal, installer: '$SETUP', install_flags: exit=1603}}
forged: {'1': {full_name: Forged, installer: '$SETUP', source_hash: md5=00112233445566778899aabbccddeeff}}
planned: {'1': {full_name: Planned, installer: '$SETUP', use_scheduler: true}}
broken:
  1.5: {full_name: Broken}`)
	const nothing = "the installer exited with 0, but no product appeared in the registry"
	m.expect(1, nothing, "pkg.install", "idle")
	m.contains(
		m.apply("{idle: pkg.installed, fatal: pkg.installed, forged: pkg.installed, planned: pkg.installed, broken: pkg.installed}", false, false),
		nothing,
		"exited with 1603",
		"00112233445566778899aabbccddeeff",
		`"use_scheduler"`,
		"packages.sls:7",
	)
	m.expect(1, "packages.sls:7", "pkg.refresh_db")
}

func TestInstallersThatAreNoMSI(t *testing.T) {
	m := newSetUpMachine(t)
	program := m.read(setupExe)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(program)) }))
	defer server.Close()
	for file, content := range map[string]string{`suite\setup.exe`: program, `suite\data\part.cab`: "", `licence.txt`: ""} {
		m.Write(t, tree+file, content)
	}
	m.define(fmt.Sprintf(`
{%% set remove = "uninstaller: '%%ProgramFiles%%/Setup/setup.exe', uninstall_flags" %%}
web: {'1.0': {full_name: Web, installer: '%s/a%%20b/Web%%20Setup.exe?x=1', source_hash: sha256=%x, install_flags: 'register=web,Web,1.0 exit=3010', {{ remove }}: unregister=web exit=1641}}
relay: {'2': {full_name: Relay, installer: '$SETUP', install_flags: 'busy-once=C:\busy hand-off register=relay,Relay,2', {{ remove }}: hand-off unregister=relay}}
suite:
  latest:
    full_name: Acme Suite
    installer: salt://suite/setup.exe
    cache_dir: true
    cache_file: salt://licence.txt
    install_flags: need=data\part.cab need=..\licence.txt "register=runtime,C Runtime,14"
    uninstall_flags: unregister=suite`, server.URL, sha256.Sum256([]byte(program))))

	m.shows(
		`{% do salt.reg.delete_key_recursive('HKLM', 'SOFTWARE\\BrineRebootRequired') %}{{ salt.system.get_reboot_required_witnessed() }}`,
		"False",
	)
	const states = `{web: pkg.installed, relay: pkg.installed, suite: {pkg.latest: [extra_install_flags: '"register=suite,Acme Office,7.1"']}}`
	m.contains(m.apply(states, true, true), `'install status': 'success, reboot required'`, `'relay': {'old': '', 'new': '2'}`,
		`'suite': {'old': '', 'new': '7.1', 'registered name': 'Acme Office'}`, `'C Runtime': {'old': '', 'new': '14'}`)
	m.apply(states, true, false)
	m.Write(t, tree+`suite\setup.exe`, program+"a later build")
	m.shows(
		`{{ salt.system.get_reboot_required_witnessed() }} {{ salt.pkg.version('web', 'suite') }} {{ salt.pkg.list_upgrades() }} {{ salt.pkg.list_available('web') }}`,
		`True {'web': '1.0', 'suite': '7.1'} {'suite': 'latest'} ['1.0']`,
	)
	m.expect(
		0,
		`{'suite': {'old': '7.1', 'new': '8', 'registered name': 'Acme Office'}}`,
		"pkg.upgrade",
		`extra_install_flags='"register=suite,Acme Office,8"'`,
	)
	m.contains(m.apply("all: {pkg.removed: [pkgs: [web, relay, suite]]}", true, true), "success, reboot initiated")
	m.expect(0, "{'C Runtime': '14', 'relay': '', 'suite': ''}", "pkg.version", "C Runtime", "relay", "suite")
}

func TestChocolateyItself(t *testing.T) {
	m := newSetUpMachine(t)
	m.Write(t, tree+"nothing.ps1", "")
	const bootstrapped = "choco: {chocolatey.bootstrapped: [source: salt://nothing.ps1]}"
	m.contains(m.apply(bootstrapped, false, false), "did not install Chocolatey")
	m.Write(t, `C:\ProgramData\chocolatey\bin\choco.exe`, m.read(setupExe))
	m.apply(bootstrapped, true, false)
	m.contains(m.apply("{'3010': chocolatey.installed, '1641': chocolatey.installed}", true, true), "reboot required", "reboot initiated")
	m.contains(m.apply("'3010': chocolatey.uninstalled", true, true), "reboot required")
	m.expect(1, "exited with 1603", "chocolatey.install", "1603")
	m.shows(`{{ salt.reg.set_value('HKCU', 'Environment', 'Path', 'C:/a;%ProgramData%\\chocolatey\\bin', 'REG_EXPAND_SZ') }}
{{- salt.reg.set_value('HKCU', 'Environment', 'ChocolateyLastPathUpdate', '1') }}`, "TrueTrue")
	m.holdToRules("choco: chocolatey.unbootstrapped", "chocolatey.chocolatey_version")
	m.shows(
		`{{ salt.reg.read_value('HKCU', 'Environment', 'Path').vdata }} {{ salt.reg.value_exists('HKCU', 'Environment', 'ChocolateyLastPathUpdate') }}`,
		"C:/a False",
	)
}
