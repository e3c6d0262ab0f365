// Package job defines jobs, their results and their verdicts. Whether a job succeeded on a
// machine is decided here; every other package only shows it.
package job

import "brine/internal/lang/value"

// The retcodes that Brine itself gives. A command's own exit code is a retcode too.
const (
	RetcodeOK           = 0
	RetcodeError        = 1
	RetcodeStateFailed  = 2
	RetcodePillarFailed = 5
)

// Result is what a function gave on one machine. The retcode travels with the value
// and is kept nowhere else, so no other work can change it.
type Result struct {
	Value   value.Value
	Retcode int
	// Outputter names the outputter that suits Value, or is empty.
	Outputter string
}

// Succeeded reports the verdict.
func (r Result) Succeeded() bool {
	return r.Retcode == RetcodeOK
}

// Verdict settles the result of a job's outermost call. err is what that call raised.
func Verdict(result Result, err error) Result {
	if err != nil {
		return Result{Value: "ERROR: " + err.Error(), Retcode: RetcodeError}
	}
	if result.Retcode == RetcodeOK && declaresFailure(result.Value) {
		result.Retcode = RetcodeError
	}
	return result
}

func declaresFailure(returned value.Value) bool {
	dict, _ := returned.(*value.Dict)
	for _, key := range []string{"result", "success"} {
		// A null result is a prediction under test=True, not a failure.
		if flag := dict.At(key); flag != nil && !value.Truthy(flag) {
			return true
		}
	}
	return false
}
