package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	sshagent "golang.org/x/crypto/ssh/agent"
)

// memo makes each thing once, however many hosts want it.
type memo[T any] struct {
	made sync.Map
}

func (m *memo[T]) get(key string, create func(string) (T, error)) (T, error) {
	once, _ := m.made.LoadOrStore(key, sync.OnceValues(func() (T, error) { return create(key) }))
	return once.(func() (T, error))()
}

func (d *Dialer) agent(chosen *options) sshagent.ExtendedAgent {
	socket := chosen.get("identityagent")
	if socket == "" || socket == "SSH_AUTH_SOCK" {
		socket = os.Getenv("SSH_AUTH_SOCK")
	}
	// An agent that is absent only means fewer keys to try.
	found, _ := d.agents.get(inHome(socket), func(socket string) (sshagent.ExtendedAgent, error) {
		conn, err := net.Dial("unix", socket)
		if err != nil {
			return nil, err
		}
		return sshagent.NewClient(conn), nil
	})
	return found
}

func (d *Dialer) readKey(path, password string) (ssh.Signer, error) {
	return d.keys.get(path+"\x00"+password, func(string) (ssh.Signer, error) {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		signer, err := ssh.ParsePrivateKey(text)
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && password != "" {
			signer, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(password))
		}
		if err != nil {
			return nil, fmt.Errorf("the key %s: %w", path, err)
		}
		line, _ := os.ReadFile(path + "-cert.pub")
		public, _, _, _, _ := ssh.ParseAuthorizedKey(line)
		if certificate, ok := public.(*ssh.Certificate); ok {
			return ssh.NewCertSigner(certificate, signer)
		}
		return signer, nil
	})
}

// signers lists the keys to log in with: the given one, the agent's, then the settings'.
func (d *Dialer) signers(address Address, chosen *options) ([]ssh.Signer, error) {
	var signers []ssh.Signer
	keyring := d.agent(chosen)
	if address.Key != "" {
		signer, err := d.readKey(inHome(address.Key), address.KeyPassword)
		// The agent may hold a key that is locked on the disk.
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); err != nil && (!locked || keyring == nil) {
			return nil, err
		} else if err == nil {
			signers = append(signers, signer)
		}
	}
	if keyring != nil && !address.NoAgent && (!chosen.is("identitiesonly", "yes") || len(signers) == 0) {
		held, _ := keyring.Signers()
		signers = append(signers, held...)
	}
	files := chosen.all("identityfile")
	if len(files) == 0 && address.Key == "" && !address.NoDefaultKeys {
		files = []string{"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"}
	}
	for _, path := range chosen.paths(files, address) {
		if signer, err := d.readKey(path, address.KeyPassword); err == nil {
			signers = append(signers, signer)
		}
	}
	return signers, nil
}

// authentication lists the ways to log in: the keys, then the password.
func (d *Dialer) authentication(address Address, chosen *options, keyChanged *atomic.Bool) ([]ssh.AuthMethod, error) {
	signers, err := d.signers(address, chosen)
	methods := []ssh.AuthMethod{ssh.PublicKeys(signers...)}
	if err != nil || address.Password == "" {
		return methods, err
	}
	password := func() (string, error) {
		if keyChanged.Load() {
			return "", errors.New("the host key has changed, so the password is not sent; if that is expected, remove the old key from known_hosts")
		}
		return address.Password, nil
	}
	if !chosen.is("passwordauthentication", "no") {
		methods = append(methods, ssh.PasswordCallback(password))
	}
	if !chosen.is("kbdinteractiveauthentication", "no") {
		methods = append(methods, ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
			answer, err := password()
			return slices.Repeat([]string{answer}, len(questions)), err
		}))
	}
	return methods, nil
}

// verification returns the check of a host's key, and the algorithms of the keys that are known for it.
func (d *Dialer) verification(address Address, chosen *options, keyChanged *atomic.Bool) (ssh.HostKeyCallback, []string, error) {
	own := chosen.paths(strings.Fields(cmp.Or(chosen.get("userknownhostsfile"), "~/.ssh/known_hosts")), address)
	if len(own) == 0 || chosen.is("userknownhostsfile", "none") {
		own = []string{os.DevNull}
	}
	global := strings.Fields(cmp.Or(chosen.get("globalknownhostsfile"), "/etc/ssh/ssh_known_hosts"))
	files := slices.DeleteFunc(slices.Concat(own, global), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
	known, err := d.knownHosts.get(strings.Join(files, "\x00"), func(string) (*knownhosts.HostKeyDB, error) { return knownhosts.NewDB(files...) })
	if err != nil {
		return nil, nil, err
	}
	name := net.JoinHostPort(address.Host, strconv.Itoa(address.Port))
	if alias := chosen.get("hostkeyalias"); alias != "" {
		name = net.JoinHostPort(alias, "22")
	}
	trustsAny := address.HostKeys == "no" || address.HostKeys == "off" || address.HostKeys == "false"
	return func(_ string, _ net.Addr, key ssh.PublicKey) error {
		// The name alone counts: behind a proxy there is no address.
		switch err := known.HostKeyCallback()(name, &net.TCPAddr{}, key); {
		case knownhosts.IsHostUnknown(err) && (trustsAny || address.HostKeys == "accept-new"):
			return d.remember(own[0], name, key)
		case knownhosts.IsHostUnknown(err):
			return fmt.Errorf("the host key %s is not known; add it to %s, or accept it with -i", ssh.FingerprintSHA256(key), own[0])
		case knownhosts.IsHostKeyChanged(err) && trustsAny:
			keyChanged.Store(true)
			return nil
		case knownhosts.IsHostKeyChanged(err):
			return fmt.Errorf("the host key has changed, to %s; if that is expected, remove the old one from %s", ssh.FingerprintSHA256(key), own[0])
		default:
			return err
		}
	}, known.HostKeyAlgorithms(name), nil
}

func (d *Dialer) remember(path, name string, key ssh.PublicKey) error {
	_, err := d.remembered.get(path+name, func(string) (bool, error) {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return false, err
		}
		// A file that a person edited may lack its last newline.
		line := knownhosts.Line([]string{name}, key) + "\n"
		if text, _ := os.ReadFile(path); len(text) > 0 && text[len(text)-1] != '\n' {
			line = "\n" + line
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return false, err
		}
		_, err = file.WriteString(line)
		return true, errors.Join(err, file.Close())
	})
	if err != nil {
		return fmt.Errorf("cannot keep the new host key: %w", err)
	}
	return nil
}
