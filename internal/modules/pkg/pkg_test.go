package pkg_test

import (
	"testing"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/pkg"
	"brine/internal/modules/statetest"
)

const buildRPMs = `mkdir repo
for version in 1.0 2.0; do
	printf 'Name: tiny\nVersion: %s\nRelease: 1\nSummary: x\nLicense: x\nBuildArch: noarch\n%%description\nx\n%%files\n' $version >tiny.spec
	rpmbuild --quiet -bb --define "_rpmdir $T/repo" tiny.spec
done
createrepo_c --quiet repo
rm -f /etc/dnf/plugins/local.conf
# Debian keeps the database in the home folder, where zypper does not look.
mkdir -p /etc/rpm; echo "%_dbpath /var/lib/rpm" >/etc/rpm/macros; rpm --initdb
# zypper cannot read an empty database.
sed s/tiny/base/ tiny.spec >base.spec; rpmbuild --quiet -bb --define "_rpmdir $T/base" base.spec; rpm --install base/*/*.rpm`

const buildArch = `mkdir repo
printf 'pkgname = tiny\npkgver = 2.0-1\narch = any\n' >.PKGINFO
tar -czf repo/tiny-2.0-1-any.pkg.tar.gz .PKGINFO
repo-add --quiet repo/tiny.db.tar.gz repo/*.pkg.tar.gz
printf '[options]\nArchitecture = auto\nSigLevel = Never\n' >/etc/pacman.conf`

// fakeApk follows apk-add(8), apk-del(8), apk-policy(8) and the format of the installed database.
const fakeApk = `mkdir -p /lib/apk/db; : >/lib/apk/db/installed
cat >/usr/local/bin/apk <<'END'
#!/bin/sh
case "$*" in
update) ;;
"policy tiny") printf 'tiny policy:\n  1.0-r0:\n    /repo\n  2.0-r0:\n    /repo\n' ;;
"add tiny=1.0-r0") printf 'P:tiny\nV:1.0-r0\n\n' >/lib/apk/db/installed ;;
"add --upgrade tiny") printf 'P:tiny\nV:2.0-r0\n\n' >/lib/apk/db/installed ;;
"del tiny") : >/lib/apk/db/installed ;;
*) exit 1 ;;
esac
END
chmod +x /usr/local/bin/apk`

func TestOtherManagers(t *testing.T) {
	const rpmRepo = `{name: tiny, baseurl: "file://$T/repo", gpgcheck: 0}`
	for _, system := range []struct{ family, program, setup, repo, older, newest string }{
		{"RedHat", "dnf", buildRPMs, rpmRepo, "1.0-1", "2.0-1"},
		{"Suse", "zypper", buildRPMs, rpmRepo, "1.0-1", "2.0-1"},
		{"Arch", "pacman", buildArch, `{name: tiny, Server: "file://$T/repo"}`, "", "2.0-1"},
		{"Alpine", "sh", fakeApk, `{name: /repo}`, "1.0-r0", "2.0-r0"},
	} {
		t.Run(system.family, func(t *testing.T) {
			if !statetest.InThrowaway(t) {
				return
			}
			machine := statetest.New(t, call.NewRegistry(pkg.Register))
			statetest.Need(t, machine.Env().Which(system.program) != "", system.program)
			provider := map[string]string{"RedHat": "yumpkg", "Suse": "zypperpkg", "Arch": "pacmanpkg", "Alpine": "apkpkg"}[system.family]
			machine.Config.Values.Set("providers", value.DictOf("pkg", provider))
			machine.Shell(system.setup)
			step := func(state, args, from, to string) {
				t.Helper()
				report, err := machine.Apply(state, args)
				if want := value.DictOf("old", from, "new", to); err != nil || from != to && !value.Equal(report.Changes.At("tiny"), want) {
					t.Fatalf("%s %s: %s, %v", state, args, value.Repr(report.Changes), err)
				}
				if plan, err := machine.Plan(state, machine.Args(args), false); err != nil || plan.Apply != nil {
					t.Fatalf("%s %s did not converge: %s, %v", state, args, plan.Comment, err)
				}
			}
			step("pkgrepo.managed", system.repo, "", "")
			if system.older != "" {
				step("pkg.installed", `{name: tiny, version: "<2"}`, "", system.older)
			}
			step("pkg.latest", `{name: tiny}`, system.older, system.newest)
			// Debian cannot have both zypper and dnf's versionlock plugin.
			_, noVersionlock := machine.Env().Tool(t.Context(), "dnf", "versionlock", "list")
			if system.program == "zypper" || system.program == "dnf" && noVersionlock == nil {
				step("pkg.held", `{name: tiny}`, "", "")
				step("pkg.unheld", `{name: tiny}`, "", "")
			}
			if system.setup == buildRPMs {
				step("pkg.installed", `{name: tiny, version: "1.0"}`, system.newest, system.older)
				step("pkg.uptodate", `{name: all}`, system.older, system.newest)
			}
			step("pkg.removed", `{name: tiny}`, system.newest, "")
			step("pkgrepo.absent", system.repo, "", "")
		})
	}
}

func TestRepositoryFilesAreNotLost(t *testing.T) {
	if !statetest.InThrowaway(t) {
		return
	}
	machine := statetest.New(t, call.NewRegistry(pkg.Register))
	machine.Shell(`mkdir -p /etc/yum.repos.d
printf '\357\273\277[tiny]\r\nname=tiny\r\nbaseurl=file:/a\r\n' >/etc/yum.repos.d/tiny.repo
printf '\357\273\277deb file:/a stable main\r\n' >/etc/apt/sources.list`)
	machine.Refuses("pkgrepo.managed", "{name: 'deb file:/b stable main', clean_file: true, refresh: false}", `needs "file"`)
	machine.Settled("pkgrepo.managed", "{name: 'deb file:/a stable main'}")
	machine.Config.Values.Set("providers", value.DictOf("pkg", "yumpkg"))
	machine.Settled("pkgrepo.managed", "{name: tiny, baseurl: 'file:/a'}")
}
