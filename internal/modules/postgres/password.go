package postgres

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const (
	methodMD5       = "md5"
	methodSCRAM     = "scram-sha-256"
	scramIterations = 4096
)

// methodOf names the method that made a verifier, or is empty for a plain password.
func methodOf(text string) string {
	switch {
	case strings.HasPrefix(text, "SCRAM-SHA-256$"):
		return methodSCRAM
	case len(text) == 35 && strings.HasPrefix(text, "md5") && strings.Trim(text[3:], "0123456789abcdef") == "":
		return methodMD5
	}
	return ""
}

// verifier hashes a password here, so that it reaches neither the server's log nor an error.
func verifier(role, password, method string) (string, error) {
	switch {
	case methodOf(password) != "":
		return password, nil
	case method == methodMD5:
		return fmt.Sprintf("md5%x", md5.Sum([]byte(password+role))), nil
	}
	salt := make([]byte, 16)
	_, _ = rand.Read(salt)
	return scramVerifier(password, salt, scramIterations)
}

// scramVerifier follows RFC 5803.
func scramVerifier(password string, salt []byte, iterations int) (string, error) {
	salted, err := pbkdf2.Key(sha256.New, norm.NFKC.String(password), salt, iterations, sha256.Size)
	keyed := func(label string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(label))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(keyed("Client Key")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, encode(salt), encode(stored[:]), encode(keyed("Server Key"))), err
}

// verifies reports whether a stored verifier is that of a password.
func verifies(stored, role, password string) bool {
	if methodOf(stored) != methodSCRAM || methodOf(password) != "" {
		wanted, _ := verifier(role, password, methodMD5)
		return stored == wanted
	}
	count, saltText, _ := strings.Cut(strings.Split(stored, "$")[1], ":")
	iterations, _ := strconv.Atoi(count)
	salt, _ := base64.StdEncoding.DecodeString(saltText)
	wanted, err := scramVerifier(password, salt, iterations)
	return err == nil && stored == wanted
}
