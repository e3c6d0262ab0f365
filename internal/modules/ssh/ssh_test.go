package ssh

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/modules/statetest"
)

const someKey = "AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"

func FuzzAKeyLineReadsBack(f *testing.F) {
	f.Add(`command="a \" b",no-pty ssh-ed25519 ` + someKey + " my key")
	f.Fuzz(func(t *testing.T, line string) {
		if key, err := (Details{Enc: "rsa"}).complete(line); err == nil && (!key.matches(key.String()) || strings.Contains(key.String(), "\n")) {
			t.Fatalf("%q became %q", line, key)
		}
	})
}

func TestAPlantedLinkIsNotFollowed(t *testing.T) {
	if !statetest.InThrowaway(t) {
		return
	}
	machine := statetest.New(t, call.NewRegistry(Register))
	machine.Shell("useradd -m ann; echo secret >/etc/private; su ann -c 'mkdir ~/.ssh; ln -s /etc/private ~/.ssh/authorized_keys'")
	if _, err := machine.Apply("ssh_auth.present", "{user: ann, name: "+someKey+"}"); !errors.Is(err, safefile.ErrPlantedLink) {
		t.Errorf("the error is %v", err)
	}
	machine.Shell("echo secret | cmp - /etc/private")
}

func TestOnlyTheKeyWithTheFingerprintIsStored(t *testing.T) {
	machine := statetest.New(t, call.NewRegistry(Register))
	statetest.Need(t, machine.Env().Which("ssh-keyscan") != "", "ssh-keyscan")
	signer, signerErr := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err := errors.Join(signerErr, err); err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	server := &ssh.ServerConfig{NoClientAuth: true}
	server.AddHostKey(signer)
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go func() {
				defer connection.Close()
				_, _, _, _ = ssh.NewServerConn(connection, server)
			}()
		}
	}()
	port := listener.Addr().(*net.TCPAddr).Port
	args := func(fingerprint string) string {
		return fmt.Sprintf("{name: 127.0.0.1, port: %d, timeout: 120, config: $T/known, fingerprint: '%s'}", port, fingerprint)
	}
	if _, err := machine.Apply("ssh_known_hosts.present", args("00:11")); err == nil || !strings.Contains(err.Error(), "fingerprint") {
		t.Errorf("a wrong fingerprint gave %v", err)
	} else if _, err := os.Stat(machine.Dir + "/known"); err == nil {
		t.Error("a wrong fingerprint wrote the file")
	}
	for _, fingerprint := range []string{ssh.FingerprintSHA256(signer.PublicKey()), ""} {
		if err := machine.Converge(statetest.Case{
			State: "ssh_known_hosts.present", Args: machine.Args(args(fingerprint)), Setup: "rm -f known",
			Check: fmt.Sprintf("ssh-keygen -F '[127.0.0.1]:%d' -f known", port),
		}); err != nil {
			t.Error(err)
		}
	}
}
