package eauth

import (
	"context"
	"crypto"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/GehirnInc/crypt"
	"github.com/GehirnInc/crypt/apr1_crypt"
	"github.com/GehirnInc/crypt/md5_crypt"
	"github.com/GehirnInc/crypt/sha256_crypt"
	"github.com/GehirnInc/crypt/sha512_crypt"
	"golang.org/x/crypto/bcrypt"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// fileOptions are the keys of the file backend that start with ^.
type fileOptions struct {
	Path      string `salt:"filename,required"`
	Kind      string `salt:"filetype" default:"text"`
	Realm     string `salt:"realm"`
	Hash      string `salt:"hashtype" default:"plaintext"`
	Separator string `salt:"field_separator" default:":"`
	// The fields count from 1.
	NameField     int `salt:"username_field" default:"1"`
	PasswordField int `salt:"password_field" default:"2"`
}

func passwordFile(given *value.Dict) (verifier, error) {
	options, err := bind.Into[fileOptions](given)
	switch {
	case err != nil:
		return nil, err
	case options.Kind != "text" && options.Kind != "htpasswd" && options.Kind != "htdigest":
		return nil, fmt.Errorf("^filetype is text, htpasswd or htdigest, not %q", options.Kind)
	case options.Kind == "htdigest" && options.Realm == "":
		return nil, errors.New("an htdigest file needs ^realm")
	case options.Hash != "plaintext" && hashNamed(options.Hash) == 0:
		return nil, fmt.Errorf("the ^hashtype %q %w", options.Hash, bind.ErrUnsupported)
	case min(options.NameField, options.PasswordField) < 1:
		return nil, errors.New("fields count from 1")
	}
	_, err = os.Stat(options.Path)
	return options.verify, err
}

func hashNamed(name string) crypto.Hash {
	return map[string]crypto.Hash{
		"md5": crypto.MD5, "sha1": crypto.SHA1, "sha224": crypto.SHA224,
		"sha256": crypto.SHA256, "sha384": crypto.SHA384, "sha512": crypto.SHA512,
	}[name]
}

func digest(hash crypto.Hash, text string) []byte {
	sum := hash.New()
	sum.Write([]byte(text))
	return sum.Sum(nil)
}

// verify reads the file each time, so that an edit counts at once.
func (o fileOptions) verify(_ context.Context, name, password string) ([]string, error) {
	content, err := os.ReadFile(o.Path)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\ufeff")) {
		fields := strings.Split(strings.TrimSpace(line), o.Separator)
		if strings.HasPrefix(line, "#") || len(fields) < max(o.NameField, o.PasswordField) || fields[o.NameField-1] != name {
			continue
		}
		switch stored := fields[o.PasswordField-1]; {
		case o.Kind == "htpasswd":
			return nil, verifyHtpasswd(stored, password)
		case o.Kind == "text" && o.Hash == "plaintext":
			return nil, refuseUnless(same(stored, password))
		case o.Kind == "text":
			return nil, refuseUnless(same(stored, hex.EncodeToString(digest(hashNamed(o.Hash), password))))
		case len(fields) == 3 && fields[1] == o.Realm:
			return nil, refuseUnless(same(fields[2], hex.EncodeToString(digest(crypto.MD5, name+":"+o.Realm+":"+password))))
		}
	}
	return nil, ErrRefused
}

func verifyHtpasswd(stored, password string) error {
	if sum, ok := strings.CutPrefix(stored, "{SHA}"); ok {
		return refuseUnless(same(sum, base64.StdEncoding.EncodeToString(digest(crypto.SHA1, password))))
	}
	if strings.HasPrefix(stored, "$2") {
		return refuseUnless(bcrypt.CompareHashAndPassword([]byte(stored), []byte(password)) == nil)
	}
	schemes := map[string]func() crypt.Crypter{"$apr1$": apr1_crypt.New, "$1$": md5_crypt.New, "$5$": sha256_crypt.New, "$6$": sha512_crypt.New}
	for prefix, scheme := range schemes {
		if strings.HasPrefix(stored, prefix) {
			return refuseUnless(scheme().Verify(stored, []byte(password)) == nil)
		}
	}
	return fmt.Errorf("the form of this user's password %w; write it again with htpasswd -B", bind.ErrUnsupported)
}
