// Package ssh manages OpenSSH's authorized_keys and known_hosts files.
package ssh

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/host/account"
	"brine/internal/host/linefile"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Register adds the ssh_auth and ssh_known_hosts states and the ssh functions.
func Register(r *call.Registry) {
	call.AddState[AuthPresent](r, "ssh_auth.present")
	call.AddState[AuthAbsent](r, "ssh_auth.absent")
	call.AddState[AuthManage](r, "ssh_auth.manage")
	call.AddState[HostPresent](r, "ssh_known_hosts.present")
	call.AddState[HostAbsent](r, "ssh_known_hosts.absent")
	call.AddFunction[SetAuthKey](r, "ssh.set_auth_key")
	call.AddFunction[SetAuthKeyFromFile](r, "ssh.set_auth_key_from_file")
	call.AddFunction[RemoveAuthKey](r, "ssh.rm_auth_key")
	call.AddFunction[RemoveAuthKeyFromFile](r, "ssh.rm_auth_key_from_file")
	call.AddFunction[SetKnownHost](r, "ssh.set_known_host")
	call.AddFunction[RemoveKnownHost](r, "ssh.rm_known_host")
	call.AddQuery[AuthKeys](r, "ssh.auth_keys")
	call.AddQuery[CheckKey](r, "ssh.check_key")
	call.AddQuery[KnownHostEntries](r, "ssh.get_known_host_entries")
	call.AddQuery[Scan](r, "ssh.recv_known_host_entries")
	call.AddQuery[CheckKnownHost](r, "ssh.check_known_host")
	call.AddQuery[HostKeys](r, "ssh.host_keys")
}

// keyFile is a file of keys, and the user that it is for, if any.
type keyFile struct {
	*linefile.File
	owner *account.User
	// noUser is kept until the file is saved, since an earlier state may still add the user.
	noUser error
}

// openKeyFile reads a path that may be relative to the user's home, and may hold sshd's %h, %u and %%.
func openKeyFile(ctx context.Context, env *call.Env, userName, path string) (keyFile, error) {
	keys := keyFile{File: &linefile.File{}}
	if userName != "" {
		user, err := env.Accounts().User(ctx, userName)
		if errors.Is(err, account.ErrNotFound) {
			keys.noUser = err
			return keys, nil
		} else if err != nil {
			return keys, err
		}
		if strings.Contains(strings.NewReplacer("%%", "", "%h", "", "%u", "").Replace(path), "%") {
			return keys, fmt.Errorf("config %q has a token other than %%h, %%u and %%%%", path)
		}
		path = strings.NewReplacer("%%", "%", "%h", user.Home, "%u", user.Name).Replace(path)
		if !filepath.IsAbs(path) {
			path = filepath.Join(user.Home, path)
		}
		keys.owner = &user
	} else if !filepath.IsAbs(path) {
		return keys, errors.New("without a user, config must be an absolute path")
	}
	var err error
	keys.File, err = linefile.Read(path)
	return keys, err
}

func (k keyFile) save(ctx context.Context, env *call.Env) error {
	if k.noUser != nil {
		return k.noUser
	} else if safefile.Stat(k.Path).Exists() {
		return k.Save()
	}
	folder, file := safefile.Meta{Mode: new(safefile.Mode(0o755))}, safefile.Meta{Mode: new(safefile.Mode(0o644))}
	if user := k.owner; user != nil {
		if strings.HasPrefix(k.Path, user.Home+"/") && !safefile.Stat(user.Home).IsDir() {
			return fmt.Errorf("the home of %s, %s, does not exist", user.Name, user.Home)
		}
		folder = safefile.Meta{UID: &user.UID, GID: &user.GID, Mode: new(safefile.Mode(0o700))}
		file = safefile.Meta{Mode: new(safefile.Mode(0o600))}.Or(folder)
	}
	// Folders further up may come to hold other users' keys.
	parent := filepath.Dir(k.Path)
	if err := safefile.MkdirAll(filepath.Dir(parent), safefile.Meta{Mode: new(safefile.Mode(0o755))}); err != nil {
		return err
	} else if err := safefile.MkdirAll(parent, folder); err != nil {
		return err
	} else if err := k.SaveAs(file); err != nil || env.Which("restorecon") == "" {
		return err
	}
	_, err := env.Command(ctx, process.Command{Args: []string{"restorecon", parent, k.Path}})
	return err
}

func isKey(text string) bool {
	_, err := base64.StdEncoding.DecodeString(text)
	return err == nil && text != "" && linefile.OneLine(text) == nil
}

func isKeyType(word string) bool {
	word = strings.TrimPrefix(word, "sk-")
	return strings.HasPrefix(word, "ssh-") || strings.HasPrefix(word, "ecdsa-") || strings.HasPrefix(word, "rsa-sha2-")
}

// keyType spells out a short name such as "rsa".
func keyType(name string) (string, error) {
	switch name {
	case "r", "rsa":
		return "ssh-rsa", nil
	case "d", "dsa", "dss":
		return "ssh-dss", nil
	case "e", "ecdsa":
		return "ecdsa-sha2-nistp256", nil
	case "ed25519":
		return "ssh-ed25519", nil
	}
	if !isKeyType(name) || strings.ContainsAny(name, " \t\r\n") {
		return "", fmt.Errorf("enc %q is not a type of SSH key", name)
	}
	return name, nil
}

// Hashing chooses the form of fingerprints.
type Hashing struct {
	// HashType is the hash that fingerprints are made with.
	HashType string `salt:"fingerprint_hash_type,keyword" default:"sha256"`
}

func (h Hashing) digest(key string) ([]byte, error) {
	hash, err := fetch.NewHash(strings.ToLower(h.HashType))
	if err != nil {
		return nil, err
	}
	raw, err := base64.StdEncoding.DecodeString(key)
	hash.Write(raw)
	return hash.Sum(nil), err
}

// fingerprint is a key's digest as hexadecimal pairs between colons.
func (h Hashing) fingerprint(key string) (string, error) {
	digest, err := h.digest(key)
	return strings.ReplaceAll(fmt.Sprintf("% x", digest), " ", ":"), err
}

// HostKeys returns this machine's host keys by type.
type HostKeys struct {
	// Keydir is the folder that holds them.
	Keydir string `salt:"keydir" default:"/etc/ssh"`
	// Private includes the private keys.
	Private bool `salt:"private" default:"true"`
	// Certs includes certificates.
	Certs bool `salt:"certs" default:"true"`
}

// Run implements call.Function.
func (a HostKeys) Run(context.Context, *call.Env) (value.Value, error) {
	files, err := os.ReadDir(a.Keydir)
	keys := &value.Dict{}
	for _, file := range files {
		rest, isHost := strings.CutPrefix(file.Name(), "ssh_host_")
		kind, suffix, isKey := strings.Cut(rest, "_key")
		if isHost && isKey && (suffix == ".pub" || suffix == "" && a.Private || suffix == "-cert.pub" && a.Certs) {
			// A key that this user may not read is listed as empty.
			text, _ := safefile.ReadText(filepath.Join(a.Keydir, file.Name()))
			keys.Set(kind+suffix, strings.TrimSpace(text))
		}
	}
	return keys, err
}
