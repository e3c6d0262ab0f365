// Package x509 makes private keys, certificates and signing requests.
package x509

import (
	"context"
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/file"
)

// Register adds the x509 module.
func Register(r *call.Registry) {
	call.AddState[PrivateKeyManaged](r, "x509.private_key_managed")
	call.AddState[CertificateManaged](r, "x509.certificate_managed")
	call.AddState[RequestManaged](r, "x509.csr_managed")
	call.AddState[PEMManaged](r, "x509.pem_managed")
	call.AddFunction[CreatePrivateKey](r, "x509.create_private_key")
	call.AddFunction[CreateCertificate](r, "x509.create_certificate")
	call.AddFunction[CreateRequest](r, "x509.create_csr")
	call.AddQuery[ReadCertificate](r, "x509.read_certificate")
	call.AddQuery[GetPEMEntry](r, "x509.get_pem_entry")
	call.AddQuery[GetPEMEntries](r, "x509.get_pem_entries")
}

// Target is the file that a state manages, as file.managed would.
type Target struct {
	// Name is the file's path.
	Name string `salt:"name,required"`
	// User owns the file.
	User value.Value `salt:"user"`
	// Group is its group.
	Group value.Value `salt:"group"`
	// Mode is its octal mode. A new private key's is 0600.
	Mode value.Value `salt:"mode"`
	// Makedirs creates the folders above it.
	Makedirs bool `salt:"makedirs"`
	// DirMode is the mode of those folders.
	DirMode value.Value `salt:"dir_mode"`
	// Backup, if `minion`, keeps the replaced content.
	Backup value.Value `salt:"backup"`
	// Create, if False, does nothing when the file does not exist.
	Create bool `salt:"create" default:"true"`
	// FollowSymlinks, if False, replaces a link at the path instead of writing through it.
	FollowSymlinks bool `salt:"follow_symlinks" default:"true"`
	// CheckCmd must succeed on the new content before it replaces the old.
	CheckCmd value.Value `salt:"check_cmd"`
	// Encoding must be `pem`.
	Encoding string `salt:"encoding" default:"pem"`
}

// current returns the file's content, which is empty if there is no file.
func (t Target) current() (string, error) {
	if t.Encoding != "pem" {
		return "", fmt.Errorf("the encoding %s %w", t.Encoding, bind.ErrUnsupported)
	}
	text, err := safefile.ReadText(t.Name)
	if safefile.IsMissing(err) {
		return "", nil
	}
	return text, err
}

// manage plans the file's owner and mode and, if text is not empty, its content. The content is never shown.
func (t Target) manage(ctx context.Context, env *call.Env, text string) (call.Plan, error) {
	args := value.DictOf("name", t.Name, "user", t.User, "group", t.Group, "mode", t.Mode, "makedirs", t.Makedirs, "dir_mode", t.DirMode,
		"create", t.Create, "follow_symlinks", t.FollowSymlinks, "check_cmd", t.CheckCmd, "show_changes", false)
	if value.Truthy(t.Backup) {
		args.Set("backup", "minion")
	}
	if text != "" {
		args.Set("contents", text)
	}
	managed, err := bind.Into[file.Managed](args)
	if err != nil {
		return call.Plan{}, err
	}
	return managed.Plan(ctx, env)
}

// replace plans new content, which is made only in a real run.
func (t Target) replace(env *call.Env, subject string, changes *value.Dict, content func() (string, error)) (call.Plan, error) {
	if !t.Create && !safefile.Stat(t.Name).Exists() {
		return call.Unchanged("File " + t.Name + " is not present and is not set for creation")
	}
	return call.Foreseen(subject+" "+t.Name+" will be created", subject+" "+t.Name+" has been created", changes, func(ctx context.Context) error {
		text, err := content()
		if err != nil {
			return err
		}
		plan, err := t.manage(ctx, env, text)
		if err == nil {
			_, err = call.Execute(ctx, plan)
		}
		return err
	})
}

// cannotRead allows for a key or a certificate that an earlier state is to make.
func cannotRead(err error) (call.Plan, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return call.Blocked(err)
	}
	return call.Plan{}, err
}

// usesV2 reports whether the settings ask for the defaults of Salt's x509_v2 modules.
func usesV2(env *call.Env) bool {
	flag, _ := value.Traverse(env.Config.Values, "features:x509_v2", ":")
	return value.Truthy(flag)
}

// readBlocks returns the PEM blocks of a file, or of a text whose line breaks may have been lost.
func readBlocks(source string) ([]*pem.Block, error) {
	text, name := source, "the text"
	if !strings.Contains(source, "-----BEGIN") {
		// What is no path may be a key that lost its first line.
		if !strings.HasPrefix(source, "/") {
			return nil, errors.New("a key or certificate must be PEM text or an absolute path")
		}
		var err error
		if text, err = safefile.ReadText(source); err != nil {
			return nil, err
		}
		name = source
	}
	blocks := decodeBlocks(text)
	if blocks == nil {
		return nil, fmt.Errorf("%s holds no PEM entry", name)
	}
	return blocks, nil
}

func decodeBlocks(text string) (blocks []*pem.Block) {
	text = strings.NewReplacer(`\n`, "\n", "-----BEGIN", "\n-----BEGIN", "-----END", "\n-----END", "----- ", "-----\n").Replace(text)
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	return blocks
}

// readBlock returns the first block whose type ends with kind.
func readBlock(source, kind string) (*pem.Block, error) {
	blocks, err := readBlocks(source)
	for _, block := range blocks {
		if strings.HasSuffix(block.Type, kind) {
			return block, nil
		}
	}
	if err == nil {
		err = fmt.Errorf("found %s where %s was wanted", blocks[0].Type, kind)
	}
	return nil, err
}

func encode(blocks ...*pem.Block) string {
	var text strings.Builder
	for _, block := range blocks {
		text.Write(pem.EncodeToMemory(block))
	}
	return text.String()
}

func readCertificate(source string) (*x509.Certificate, error) {
	block, err := readBlock(source, "CERTIFICATE")
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(block.Bytes)
}

// readPublicKey takes the key from a public key, a private key or a certificate.
func readPublicKey(source, passphrase string) (crypto.PublicKey, error) {
	if block, err := readBlock(source, "PUBLIC KEY"); err == nil {
		return x509.ParsePKIXPublicKey(block.Bytes)
	}
	if certificate, err := readCertificate(source); err == nil {
		return certificate.PublicKey, nil
	}
	key, err := readPrivateKey(source, passphrase)
	if err != nil {
		return nil, err
	}
	return key.Public(), nil
}

func sameKey(first, second crypto.PublicKey) bool {
	key, ok := first.(interface{ Equal(crypto.PublicKey) bool })
	return ok && key.Equal(second)
}

// PEMManaged writes PEM text to a file, with its line breaks put right.
type PEMManaged struct {
	Target
	// Text is the PEM text, or the path of a file that holds it.
	Text string `salt:"text,required"`
}

// Plan implements call.State.
func (a PEMManaged) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	blocks, err := readBlocks(a.Text)
	if err != nil {
		return cannotRead(err)
	}
	text := encode(blocks...)
	if strings.Contains(text, "PRIVATE KEY-----") {
		a.keepPrivate()
	}
	return a.manage(ctx, env, text)
}

func (t *Target) keepPrivate() {
	if t.Mode == nil && !safefile.Stat(t.Name).Exists() {
		t.Mode = "0600"
		if t.DirMode == nil {
			t.DirMode = "0755"
		}
	}
}
