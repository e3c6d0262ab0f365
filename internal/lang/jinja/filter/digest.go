package filter

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"brine/internal/lang/digest"
	"brine/internal/lang/jinja/py"
	"brine/internal/lang/value"
)

func digestFilters() py.Table {
	hexDigest := func(c *py.Call) Value { return py.Must(digest.Hex(c.Name, c.NeedBytes(c.Self))) }
	return py.Table{
		"md5": hexDigest, "sha1": hexDigest, "sha256": hexDigest, "sha512": hexDigest,
		"base64_encode": func(c *py.Call) Value { return base64.StdEncoding.EncodeToString([]byte(c.NeedBytes(c.Self))) },
		"base64_decode": func(c *py.Call) Value { return py.Must(DecodeBase64(c.NeedBytes(c.Self))) },
		"hmac_compute":  func(c *py.Call) Value { return hex.EncodeToString(signature(c)) },
		"hmac": func(c *py.Call) Value {
			return hmac.Equal(base64.StdEncoding.AppendEncode(nil, signature(c)), []byte(c.NeedBytes(c.Value("challenge_hmac"))))
		},
		"uuid": func(c *py.Call) Value {
			const saltNamespace = "91633ebf-1c86-5e33-935a-28061f4b480e"
			return uuid.NewSHA1(uuid.MustParse(saltNamespace), []byte(c.NeedBytes(c.Self))).String()
		},
	}
}

func signature(c *py.Call) []byte {
	signer := hmac.New(sha256.New, []byte(c.NeedBytes(c.Value("shared_secret"))))
	signer.Write([]byte(c.NeedBytes(c.Self)))
	return signer.Sum(nil)
}

// DecodeBase64 returns text, or bytes if the result is not UTF-8. As Python does, it passes over foreign characters.
func DecodeBase64(encoded string) (Value, error) {
	encoded = strings.Map(func(char rune) rune {
		if char < utf8.RuneSelf && char != '_' && (isWordChar(char) || strings.ContainsRune("+/=", char)) {
			return char
		}
		return -1
	}, encoded)
	if end := strings.IndexByte(encoded, '='); end >= 0 {
		encoded = encoded[:min((end+3)/4*4, len(encoded))]
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if !utf8.Valid(data) {
		return value.Bytes(data), err
	}
	return string(data), err
}
