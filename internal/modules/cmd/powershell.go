package cmd

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/bind"
	"brine/internal/lang/json"
	"brine/internal/lang/value"
)

// launcher is all that PowerShell's command line holds. The user's text comes in variables, so no layer of quoting
// touches it, it may be of any length, and it is not shown in the list of processes. It must hold no double quote.
//
// Cmdlets stop at an error unless the text says otherwise. $ErrorActionPreference would do that too, but
// Windows PowerShell then takes any program's redirected standard error for a failure.
const launcher = `$ProgressPreference = 'SilentlyContinue'
try { [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false) } catch { $Error.Clear() }
if (Test-Path variable:PSStyle) { $PSStyle.OutputRendering = 'PlainText' }
$BrineText = ''
for ($BrinePart = 0; Test-Path env:BRINE_COMMAND_$BrinePart; $BrinePart++) {
	$BrineText += (Get-Item env:BRINE_COMMAND_$BrinePart).Value
	Remove-Item env:BRINE_COMMAND_$BrinePart
}
$PSDefaultParameterValues['*:ErrorAction'] = { if ($ErrorActionPreference -is [enum] -and $ErrorActionPreference -eq 'Continue') { 'Stop' } }
$BrineSucceeded = $true
$LASTEXITCODE = 0
try { $BrineBlock = [scriptblock]::Create($BrineText) } catch { [Console]::Error.WriteLine($_.Exception.GetBaseException().Message); exit 1 }
try {
	%s
	if (-not $BrineSucceeded) {
		if ($LASTEXITCODE) { $Host.SetShouldExit($LASTEXITCODE) }
		elseif (-not $Error -or $Error[0].FullyQualifiedErrorId -notlike 'NativeCommandError*') { $Host.SetShouldExit(1) }
	}
} catch {
	[Console]::Error.WriteLine(($_.ToString(), $_.InvocationInfo.PositionMessage) -join [Environment]::NewLine)
	$Host.SetShouldExit(1)
}`

const (
	runText = `& $BrineBlock`
	// jsonMark tells the result from what Write-Host and warnings print.
	jsonMark = "BRINE_JSON:"
	runJSON  = runText + ` | ConvertTo-Json -Compress -Depth %d -WarningAction SilentlyContinue | ForEach-Object { '` + jsonMark + `' + $_ }`
	// noteSuccess follows the user's text, since $? is true after any block.
	noteSuccess = "\n\n;$global:BrineSucceeded = $?"
	// variableSize is below the 32,767 characters that a variable holds on Windows.
	variableSize = 30_000
)

// shellName returns a shell's name without its folder and extension.
func shellName(shell string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(shell)), ".exe")
}

func isPowerShell(shell string) bool {
	return shellName(shell) == "powershell" || strings.HasPrefix(shellName(shell), "pwsh")
}

// inPowerShell makes the command run a text.
func (o Options) inPowerShell(command *process.Command, text string) {
	run := runText
	if o.jsonDepth != nil {
		run = fmt.Sprintf(runJSON, *o.jsonDepth)
	}
	command.Args = []string{o.Shell, "-NoLogo", "-NonInteractive", "-NoProfile", "-ExecutionPolicy", "Bypass", "-Command", fmt.Sprintf(launcher, run)}
	part := 0
	for characters := range slices.Chunk([]rune(text+noteSuccess), variableSize/2) {
		command.Env = append(command.Env, fmt.Sprintf("BRINE_COMMAND_%d=%s", part, string(characters)))
		part++
	}
}

// powerShellCall returns the text that runs a script, and ends with the exit code of the script or its last program.
func powerShellCall(path string, args []string, typed string) string {
	// PowerShell takes typographic quotes for plain ones.
	escape := strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace
	text := "& '" + escape(path) + "'"
	for _, arg := range args {
		name, isFlag := strings.CutPrefix(arg, "-")
		if isFlag && name != "" && !strings.ContainsFunc(name, func(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsDigit(char) }) {
			text += " " + arg
		} else {
			text += " '" + escape(arg) + "'"
		}
	}
	return text + " " + typed + "\n$global:BrineSucceeded = $? -and -not $LASTEXITCODE; return"
}

// PowerShellAll runs a PowerShell command, and returns its pid, retcode and stderr, and as `result` the objects that it gave.
type PowerShellAll struct {
	Line
	// Depth is how many levels of each object to return.
	Depth int `salt:"depth,keyword" default:"2"`
	// ForceList makes the result a list, whatever the number of objects.
	ForceList bool `salt:"force_list,keyword"`

	_ bind.Ignored `salt:"encode_cmd quiet,keyword"`
}

// objects gives nil if the command gave none.
func (a PowerShellAll) objects(ctx context.Context, env *call.Env) (outcome, value.Value, error) {
	a.Shell = cmp.Or(a.Shell, "powershell")
	if !isPowerShell(a.Shell) {
		return outcome{}, nil, fmt.Errorf("shell must be powershell or pwsh, not %q", a.Shell)
	}
	a.jsonDepth, a.RedirectStderr = &a.Depth, nil
	done, err := a.run(ctx, env, a.Command)
	if done.timedOut {
		done.Stderr = done.Stdout
	}
	_, encoded, found := strings.Cut(done.Stdout, jsonMark)
	if err != nil || !found {
		return done, nil, err
	}
	objects, err := json.Load(encoded, nil)
	return done, objects, err
}

// Run implements call.Function.
func (a PowerShellAll) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	done, objects, err := a.objects(ctx, env)
	all := done.all()
	all.Delete("stdout")
	if a.ForceList {
		all.Set("result", value.NewList(value.OneOrMany(objects)...))
	} else if objects != nil {
		all.Set("result", objects)
	}
	return a.result(done, all), err
}

// PowerShell runs a PowerShell command, and returns the objects that it gave, or an empty dict if it gave none.
type PowerShell PowerShellAll

// Run implements call.Function.
func (a PowerShell) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	done, objects, err := PowerShellAll(a).objects(ctx, env)
	if objects == nil {
		objects = &value.Dict{}
	}
	if done.Code != 0 && !a.IgnoreRetcode {
		env.Log.Error("a PowerShell command failed", "jid", env.JID, "retcode", done.Code)
	}
	return a.result(done, objects), err
}
