// Command standin plays the Windows programs that the tests run.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"time"
)

func main() {
	var err error
	switch args := os.Args[2:]; os.Args[1] {
	case "args":
		fmt.Printf("%q", args)
	case "oem":
		fmt.Print("caf\x82")
	case "-NoLogo":
		fmt.Print(os.Getenv("BRINE_COMMAND_0"))
	case "hold":
		err = hold(args[0], 5*time.Minute)
	case "install":
		duration, _ := time.ParseDuration(args[1])
		err = hold(args[0], duration)
	case "probe":
		// Windows does not rename a file that is held.
		if err = os.Rename(args[0], args[0]+"~"); err == nil {
			err = os.Rename(args[0]+"~", args[0])
		} else if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	case "spawn":
		program, _ := os.Executable()
		err = exec.Command(program, "hold", args[0]).Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// hold keeps a file open, with this process's id in it.
func hold(path string, duration time.Duration) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	fmt.Fprint(file, os.Getpid())
	time.Sleep(duration)
	return file.Close()
}
