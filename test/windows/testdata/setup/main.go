//go:build windows

// Setup stands in for an installer, an uninstaller, a service and choco.exe. It does what each argument says, in turn.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/windows/registry"
	"golang.org/x/sys/windows/svc"
)

const programs = `Software\Microsoft\Windows\CurrentVersion\Uninstall\`

func must(err error) {
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func main() {
	for i, arg := range os.Args[1:] {
		verb, operand, _ := strings.Cut(arg, "=")
		switch verb {
		case "register":
			register(strings.Split(operand, ","))
		case "unregister":
			must(registry.DeleteKey(registry.LOCAL_MACHINE, programs+operand))
		case "need":
			_, err := os.Stat(operand)
			must(err)
		case "busy-once":
			if _, err := os.Stat(operand); err != nil {
				must(os.WriteFile(operand, nil, 0o644))
				os.Exit(1618)
			}
		case "hand-off":
			must(exec.Command(os.Args[0], append([]string{"sleep"}, os.Args[i+2:]...)...).Start())
			return
		case "sleep":
			time.Sleep(700 * time.Millisecond)
		case "exit":
			code, _ := strconv.Atoi(operand)
			os.Exit(code)
		case "serve":
			must(svc.Run(operand, slowService{}))
		case "--version", "list", "install", "uninstall":
			chocolatey(verb)
		default:
			must(fmt.Errorf("unknown argument %s", arg))
		}
	}
}

// register takes a key, a name and a version.
func register(fields []string) {
	key, _, err := registry.CreateKey(registry.LOCAL_MACHINE, programs+fields[0], registry.SET_VALUE)
	must(err)
	must(key.SetStringValue("UninstallString", os.Args[0]))
	must(key.SetStringValue("DisplayVersion", fields[2]))
	must(key.SetStringValue("DisplayName", fields[1]))
}

// chocolatey keeps each package as a file. A package's name is the code that it exits with.
func chocolatey(verb string) {
	library := filepath.Dir(os.Args[0])
	switch verb {
	case "--version":
		fmt.Println("2.4.3")
		os.Exit(0)
	case "list":
		paths, _ := filepath.Glob(library + `\[0-9]*`)
		for _, path := range paths {
			fmt.Println(filepath.Base(path) + "|1")
		}
		os.Exit(0)
	case "install":
		must(os.WriteFile(filepath.Join(library, os.Args[2]), nil, 0o644))
	case "uninstall":
		must(os.Remove(filepath.Join(library, os.Args[2])))
	}
	code, _ := strconv.Atoi(os.Args[2])
	os.Exit(code)
}

// slowService lingers in its pending states.
type slowService struct{}

func (slowService) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (bool, uint32) {
	status <- svc.Status{State: svc.StartPending}
	time.Sleep(300 * time.Millisecond)
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop}
	for request := range requests {
		if request.Cmd == svc.Stop {
			break
		}
	}
	status <- svc.Status{State: svc.StopPending}
	time.Sleep(300 * time.Millisecond)
	return false, 0
}
