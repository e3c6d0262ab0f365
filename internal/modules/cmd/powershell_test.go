package cmd_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"brine/internal/call"
	"brine/internal/lang/value"
	"brine/internal/modules/cmd"
	"brine/internal/modules/statetest"
)

// inPwsh calls a function with the real PowerShell, in a test that may run beside others.
func inPwsh(t *testing.T, function, options string, args ...value.Value) (value.Value, int) {
	t.Helper()
	_, err := exec.LookPath("pwsh")
	statetest.Need(t, err == nil, "pwsh")
	t.Parallel()
	machine := statetest.New(t, call.NewRegistry(cmd.Register))
	machine.Environ.Set("HOME", machine.Dir)
	machine.Environ.Set("POWERSHELL_TELEMETRY_OPTOUT", "1")
	machine.Environ.Set("POWERSHELL_UPDATECHECK", "Off")
	result, err := machine.Env().Call(t.Context(), function, args, machine.Args("{shell: pwsh, "+options+"}"))
	if err != nil {
		t.Fatal(err)
	}
	return result.Value, result.Retcode
}

func TestPowerShellCommands(t *testing.T) {
	for name, each := range map[string]struct {
		text           string
		code           int
		stdout, stderr string
	}{
		"quotes":            {`function Show($FilePath, $ArgumentList) { "$FilePath|$ArgumentList" }; Show -FilePath "C:\Temp\a  b.exe" -ArgumentList "--passive ""x"" %PATH%"`, 0, `C:\Temp\a  b.exe|--passive "x" %PATH%`, ""},
		"a started program": {`Start-Process -Wait -FilePath "/bin/echo" -ArgumentList "--passive"`, 0, "--passive", ""},
		"unicode":           {`'naïve 日本語 🙂'.ToUpper() # a comment`, 0, "NAÏVE 日本語 🙂", ""},
		"long":              {"'" + strings.Repeat("🙂", 100_000) + "'.Length; @(Get-ChildItem env:BRINE_COMMAND_*).Count", 0, "200000\n0", ""},
		"lines":             {"$text = @'\r\n\"a\"\r\n'@\r\n$text\r\n", 0, `"a"`, ""},
		"failed cmdlet":     {"'before'; Get-Item /missing; 'after'", 1, "before", "Cannot find path"},
		"unknown command":   {"Get-Nothing; 'after'", 1, "", "Get-Nothing"},
		"syntax":            {"if (", 1, "", "Missing"},
		"throw":             {"throw 'no good'", 1, "", "no good"},
		"excused cmdlet":    {"Get-Item /missing -ErrorAction SilentlyContinue; 'after'", 0, "after", ""},
		"excused and last":  {"Get-Item /missing -ErrorAction SilentlyContinue", 1, "", ""},
		"own preference":    {"$ErrorActionPreference = 'Continue'; Get-Item /missing; 'after'", 0, "after", "Cannot find path"},
		"caught":            {"try { Get-Item /missing } catch { 'caught' }", 0, "caught", ""},
		"program":           {"sh -c 'echo out; echo err >&2; exit 7'", 7, "out", "err"},
		"piped program":     {"sh -c 'exit 7' | Out-Null", 7, "", ""},
		"handled program":   {"sh -c 'exit 1'; if ($LASTEXITCODE -lt 8) { 'fine' }", 0, "fine", ""},
		"noisy program":     {"sh -c 'echo err >&2' 2>&1 | Out-Null", 0, "", ""},
		"exit":              {"'said'; exit 42", 42, "said", ""},
		"return":            {"return 'early'", 0, "early", ""},
		"progress":          {"Write-Progress working; Write-Host shown", 0, "shown", ""},
		"table":             {"[pscustomobject]@{A = 1}; sh -c 'exit 3' | Out-Null", 3, "\nA\n-\n1", ""},
	} {
		t.Run(name, func(t *testing.T) {
			got, code := inPwsh(t, "cmd.run_all", "", each.text)
			stdout, stderr := got.(*value.Dict).At("stdout"), value.Str(got.(*value.Dict).At("stderr"))
			if code != each.code || stdout != each.stdout || !strings.Contains(stderr, each.stderr) || each.stderr == "" && stderr != "" ||
				strings.Contains(stderr, "Brine") {
				t.Errorf("got %s", value.Repr(got))
			}
		})
	}
}

func TestPowerShellScripts(t *testing.T) {
	for name, each := range map[string]struct {
		script, args string
		code         int
		stdout       string
	}{
		"listed arguments": {`param($Name) "$Name|$args"`, `[-Name, "it's $x; a", "’b"]`, 0, "it's $x; a|’b"},
		"typed arguments":  {`param($Name) $Name; exit 5`, `'-Name "a b"'`, 5, "a b"},
		"last program":     {"sh -c 'exit 6'", "null", 6, ""},
		"exit 0":           {"sh -c 'exit 6'; exit 0", "null", 0, ""},
		"failed cmdlet":    {"Get-Item /missing; 'after'", "null", 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "script.ps1")
			if err := os.WriteFile(path, []byte(each.script), 0o644); err != nil {
				t.Fatal(err)
			}
			if got, code := inPwsh(t, "cmd.script", "args: "+each.args, path); code != each.code || got.(*value.Dict).At("stdout") != each.stdout {
				t.Errorf("got %s", value.Repr(got))
			}
		})
	}
}

func TestPowerShellObjects(t *testing.T) {
	for name, each := range map[string]struct {
		function, options, text string
		code                    int
		want                    string
	}{
		"dict":    {"cmd.powershell", "", "Write-Host noise; @{a = @(1, 'é')}", 0, "{'a': [1, 'é']}"},
		"nothing": {"cmd.powershell", "", "Write-Host noise", 0, "{}"},
		"failure": {"cmd.powershell", "", "Get-Item /missing", 1, "{}"},
		"list":    {"cmd.powershell_all", "force_list: true", "5; sh -c 'exit 4'", 4, "'retcode': 4, 'stderr': '', 'result': [5]}"},
	} {
		t.Run(name, func(t *testing.T) {
			if got, code := inPwsh(t, each.function, each.options, each.text); code != each.code || !strings.HasSuffix(value.Repr(got), each.want) {
				t.Errorf("got %s, %d", value.Repr(got), code)
			}
		})
	}
}
