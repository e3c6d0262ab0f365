package repo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/openpgp/armor" //nolint:staticcheck // Only the text encoding is used, which is sound.

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/modules/fetch"
)

// Key is the key that signs an apt repository. It goes to the `signed-by` path, or else to /etc/apt/trusted.gpg.d.
type Key struct {
	// KeyURL is the address of the signing key (apt).
	KeyURL string `salt:"key_url"`
	// KeyText is the signing key itself (apt).
	KeyText string `salt:"key_text"`
	// KeyID names signing keys to fetch from `keyserver` (apt).
	KeyID []string `salt:"keyid"`
	// KeyServer is where to fetch them.
	KeyServer string `salt:"keyserver"`
	// AllowInsecureKey accepts a `key_url` that starts with http://.
	AllowInsecureKey bool `salt:"allow_insecure_key" default:"true"`
}

func (k Key) given() bool {
	return k.KeyURL != "" || k.KeyText != "" || len(k.KeyID) > 0
}

func (k Key) check() error {
	switch {
	case k.KeyURL != "" && k.KeyText != "":
		return errors.New(`only one of "key_url" and "key_text" is allowed`)
	case len(k.KeyID) > 0 && k.KeyServer == "":
		return errors.New(`"keyid" needs "keyserver"`)
	case strings.HasPrefix(k.KeyURL, "http:") && !k.AllowInsecureKey:
		return errors.New(`"key_url" is not encrypted, and "allow_insecure_key" is false`)
	}
	return nil
}

// trustedPath names a keyring after where the key comes from, so that it can be found again.
func (k Key) trustedPath() string {
	digest := sha256.Sum256([]byte(k.KeyURL + k.KeyText + strings.Join(k.KeyID, ",")))
	return fmt.Sprintf("/etc/apt/trusted.gpg.d/brine-%x.gpg", digest[:8])
}

// install writes the key. apt reads it as text from a file that ends in .asc, and otherwise as binary.
func (k Key) install(ctx context.Context, env *call.Env, path string) error {
	key, err := k.read(ctx, env)
	if err != nil {
		return fmt.Errorf("cannot get the repository's key: %w", err)
	}
	binary, err := dearmor(key)
	if err != nil {
		return err
	}
	if !strings.HasSuffix(path, ".asc") {
		return write(path, binary)
	}
	var text strings.Builder
	encoder, err := armor.Encode(&text, "PGP PUBLIC KEY BLOCK", nil)
	if err == nil {
		_, err = io.WriteString(encoder, binary)
	}
	if err == nil {
		err = encoder.Close()
	}
	if err != nil {
		return err
	}
	return write(path, text.String()+"\n")
}

func (k Key) read(ctx context.Context, env *call.Env) (string, error) {
	if len(k.KeyID) == 0 && k.KeyURL == "" {
		return k.KeyText, nil
	} else if len(k.KeyID) == 0 {
		fetched, err := fetch.Source{Address: k.KeyURL}.Fetch(ctx, env)
		if err != nil {
			return "", err
		}
		return safefile.ReadText(fetched.Local)
	}
	home, err := os.MkdirTemp("", "brine-gpg-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(home)
	gpg := []string{"gpg", "--batch", "--homedir", home}
	if _, err := env.Tool(ctx, slices.Concat(gpg, []string{"--keyserver", k.KeyServer, "--recv-keys", "--"}, k.KeyID)...); err != nil {
		return "", err
	}
	return env.Tool(ctx, slices.Concat(gpg, []string{"--export", "--"}, k.KeyID)...)
}

// dearmor returns keys in binary form. Each packet of that has its first bit set.
func dearmor(key string) (string, error) {
	const begin = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	var binary strings.Builder
	for _, text := range strings.Split(key, begin)[1:] {
		block, err := armor.Decode(strings.NewReader(begin + text))
		if err == nil {
			_, err = io.Copy(&binary, block.Body)
		}
		if err != nil {
			return "", fmt.Errorf("the repository's key is damaged: %w", err)
		}
	}
	if binary.Len() > 0 {
		key = binary.String()
	}
	if key == "" || key[0]&0x80 == 0 {
		return "", errors.New("the repository's key is not an OpenPGP key")
	}
	return key, nil
}
