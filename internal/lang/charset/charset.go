// Package charset converts between UTF-8 and the encodings that users name as Python does.
package charset

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// find leaves out the East Asian encodings, whose tables would add a megabyte to every minion.
func find(name string) (encoding.Encoding, error) {
	squash := strings.NewReplacer("-", "", "_", "", " ", "", "windows", "cp", "ibmcodepage", "cp", "ibm code page", "cp").Replace
	key := squash(strings.ToLower(name))
	switch key {
	case "utf8", "ascii", "usascii":
		return unicode.UTF8, nil
	case "utf8sig":
		return unicode.UTF8BOM, nil
	case "utf16":
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), nil
	case "utf16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), nil
	case "utf16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), nil
	case "utf32":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), nil
	case "latin1", "latin":
		return charmap.ISO8859_1, nil
	}
	for _, candidate := range charmap.All {
		if squash(strings.ToLower(fmt.Sprint(candidate))) == key {
			return candidate, nil
		}
	}
	return nil, fmt.Errorf("the encoding %q is not supported by Brine", name)
}

// Decode returns data as UTF-8, with U+FFFD for what is not valid. An empty name means UTF-8.
func Decode(data, name string) (string, error) {
	if name == "" {
		return strings.ToValidUTF8(data, "\ufffd"), nil
	}
	found, err := find(name)
	if err != nil {
		return "", err
	}
	return found.NewDecoder().String(data)
}

// Encode returns text in an encoding. onError is "strict", "replace" or "ignore", for a character that the encoding lacks.
func Encode(text, name, onError string) (string, error) {
	found, err := find(name)
	if err != nil {
		return "", err
	}
	table, isTable := found.(*charmap.Charmap)
	asciiOnly := strings.HasSuffix(strings.ToLower(name), "ascii")
	var usable strings.Builder
	for _, char := range text {
		fits := !asciiOnly || char < 0x80
		if isTable {
			_, fits = table.EncodeRune(char)
		}
		switch {
		case fits:
			usable.WriteRune(char)
		case onError == "replace":
			usable.WriteByte('?')
		case onError != "ignore":
			return "", fmt.Errorf("%q cannot be written in %s", char, name)
		}
	}
	return found.NewEncoder().String(usable.String())
}
