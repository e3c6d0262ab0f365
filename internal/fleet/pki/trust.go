package pki

import (
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"brine/internal/config"
	"brine/internal/host/safefile"
)

// VerifyMaster checks a master's certificate against, in order: master_finger, the pinned key, and the
// key that Salt's minion pinned. With none of them, this is first contact, and any master passes.
func VerifyMaster(settings *config.Config, certificate *x509.Certificate) error {
	wanted, source := strings.ToLower(settings.Text("master_finger")), "the setting master_finger"
	for _, path := range []string{PinFile(settings), filepath.Join(SaltDir(settings), "minion_master.pub")} {
		if wanted != "" {
			break
		}
		pinned, err := ReadPublic(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		wanted, source = Fingerprint(pinned), path
	}
	shown := Fingerprint(certificate.PublicKey)
	if wanted == "" || wanted == shown {
		return nil
	}
	if endorser := Endorser(certificate); endorser != nil && Fingerprint(endorser) == wanted {
		return nil
	}
	return fmt.Errorf("the master's key is %s, and %s has %s; if the master really has a new key, set master_finger to it", shown, source, wanted)
}

// Pin remembers the key of a master that has proved it holds it.
func Pin(settings *config.Config, master crypto.PublicKey) error {
	if pinned, err := ReadPublic(PinFile(settings)); err == nil && Fingerprint(pinned) == Fingerprint(master) {
		return nil
	}
	return safefile.Write(PinFile(settings), []byte(PublicPEM(master)), 0o644)
}
