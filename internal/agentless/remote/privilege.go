package remote

import (
	"bytes"
	"io"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"
)

// Privilege says who a command runs as. The three ways nest: doas, then sudo, then su.
type Privilege struct {
	Sudo, SudoLogin, SudoKeepEnv bool
	SudoUser, SudoPassword       string
	SuUser, SuShell              string
	SuLogin, SuKeepEnv           bool
	Doas                         bool
	DoasUser                     string
}

const sudoPrompt = "brine-agent: password?"

// Wrap returns the shell line that runs a command with this privilege. The command is given as
// shell words, and again as one word that is a whole line, which is how su takes it.
func (p Privilege) Wrap(command, asOneWord string) string {
	var words []string
	add := func(wanted bool, more ...string) {
		if wanted {
			words = append(words, more...)
		}
	}
	add(p.Doas, "doas", "-n")
	add(p.Doas && p.DoasUser != "", "-u", p.DoasUser)
	add(p.Sudo, "sudo", "-H")
	add(p.Sudo && p.SudoPassword == "", "-n")
	add(p.Sudo && p.SudoPassword != "", "-S", "-p", sudoPrompt)
	add(p.Sudo && p.SudoLogin, "-i")
	add(p.Sudo && p.SudoKeepEnv, "-E")
	add(p.Sudo && p.SudoUser != "", "-u", p.SudoUser)
	if p.SuUser != "" {
		add(true, "su")
		add(p.SuLogin, "-l")
		add(p.SuKeepEnv, "-m")
		add(p.SuShell != "", "-s", p.SuShell)
		command = "-c " + asOneWord + " -- " + shellquote.Join(p.SuUser)
	}
	return strings.TrimSpace(shellquote.Join(words...) + " " + command)
}

// errorOutput keeps the start of a command's standard error, and answers sudo's prompt there.
// The password is sent only when it is asked for, or it would reach the command as input.
type errorOutput struct {
	mutex sync.Mutex
	text  []byte
	limit int
	// answer, if set, is called for each prompt.
	answer func()
}

func (e *errorOutput) Write(chunk []byte) (int, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.text = append(e.text, chunk[:min(len(chunk), e.limit-len(e.text))]...)
	if e.answer != nil && bytes.Contains(e.text, []byte(sudoPrompt)) {
		e.text = bytes.ReplaceAll(e.text, []byte(sudoPrompt), nil)
		go e.answer()
	}
	return len(chunk), nil
}

func (e *errorOutput) String() string {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return string(e.text)
}

// passwordOnce answers the first prompt. A second means that the password was wrong, and ends sudo's input.
func passwordOnce(password string, started <-chan io.WriteCloser) func() {
	var once sync.Once
	input := sync.OnceValue(func() io.WriteCloser { return <-started })
	return func() {
		first := false
		once.Do(func() { first = true })
		if first {
			_, _ = io.Copy(input(), strings.NewReader(password+"\n"))
		} else {
			_ = input().Close()
		}
	}
}
