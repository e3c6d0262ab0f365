package pkg_test

import (
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/pkg"
	"brine/internal/modules/statetest"
)

// withDefinitions is a machine that reads winrepo definitions, which needs no Windows.
func withDefinitions(t *testing.T, settings string) *statetest.Machine {
	machine := statetest.New(t, call.NewRegistry(pkg.Register))
	machine.Config = machine.Config.With(machine.Args("{providers: {pkg: win_pkg}, " + settings + "}"))
	machine.Shell(`mkdir -p $TREE/win/repo-ng/more/.git; cd $TREE/win/repo-ng
printf '\357\273\277app:\r\n{%% for v in ["1.10", "1.9"] %%}\r\n  "{{ v }}": {full_name: "App on {{ grains.id }}{{ salt.pkg.list_available("app") and "" }}"}\r\n{%% endfor %%}\r\n' >app.sls
echo 'not: [read' | tee more/.git/x.sls >notes.txt`)
	return machine
}

func TestABadDefinitionHidesNoOther(t *testing.T) {
	machine := withDefinitions(t, "")
	machine.Shell(`cd $TREE/win/repo-ng/more
printf 'good: {"1": {full_name: Good}}\nbad:\n  "1": {full_name: Bad}\n  "2": {installer: x}\napp: {}\n' >mixed.sls
printf 'a: 1\n{{ missing }}\n' >jinja.sls; echo '[a]' >list.sls; : >empty.sls`)
	_, err := machine.Env().Call(t.Context(), "pkg.refresh_db", nil, nil)
	for _, part := range []string{"3 of 5", "mixed.sls:4", `"full_name" is required`, "mixed.sls:5", "already defined", "jinja.sls:2", "list.sls:1"} {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%q is missing from %v", part, err)
		}
	}
	machine.Returns(
		"pkg.refresh_db",
		"{failhard: false, verbose: true}",
		"'total': 5, 'success': 2, 'failed': 3, 'success_list': {'app.sls': ['app'], 'more/empty.sls': []}",
	)
	machine.Returns("pkg.get_repo_data", "{}", "'name_map': {'App on box': 'app', 'Good': 'good'}")
	machine.Returns("pkg.get_package_info", "{name: bad}", "{}")
	machine.Returns("pkg.compare_versions", "{ver1: '1.10', oper: '>', ver2: '1.9'}", "True")
	machine.Refuses("pkg.installed", "{name: app}", "works only on Windows")
}

func TestDefinitionsAreKeptUntilTheyExpire(t *testing.T) {
	for settings, want := range map[string][2]bool{
		"": {false, false}, "winrepo_cache_expire_min: 0": {false, true}, "winrepo_cache_expire_max: 0": {true, true},
	} {
		machine := withDefinitions(t, settings)
		machine.Returns("pkg.refresh_db", "{}", "'failed': 0")
		machine.Shell("sed -i s/1.9/2/ $TREE/win/repo-ng/app.sls")
		for i, refresh := range []bool{false, true} {
			got, err := machine.Env().Call(t.Context(), "pkg.list_available", []value.Value{"app"}, value.DictOf("refresh", refresh))
			if versions := map[bool]string{false: "['1.9', '1.10']", true: "['1.10', '2']"}[want[i]]; err != nil ||
				value.Repr(got.Value) != versions {
				t.Errorf("with {%s} and refresh %v: got %s, %v", settings, refresh, value.Repr(got.Value), err)
			}
		}
	}
}
