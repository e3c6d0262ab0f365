package winreg

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Type says how a value's bytes are read.
type Type uint32

// The types that can be written, by the numbers that Windows gives them.
const (
	None         Type = 0
	Text         Type = 1
	ExpandedText Type = 2
	Binary       Type = 3
	DWord        Type = 4
	Texts        Type = 7
	QWord        Type = 11
)

func typeNames() []string {
	return []string{
		"REG_NONE", "REG_SZ", "REG_EXPAND_SZ", "REG_BINARY", "REG_DWORD", "REG_DWORD_BIG_ENDIAN", "REG_LINK", "REG_MULTI_SZ",
		"REG_RESOURCE_LIST", "REG_FULL_RESOURCE_DESCRIPTOR", "REG_RESOURCE_REQUIREMENTS_LIST", "REG_QWORD",
	}
}

func (t Type) String() string {
	if names := typeNames(); uint64(t) < uint64(len(names)) {
		return names[t]
	}
	return strconv.FormatUint(uint64(t), 10)
}

// Bind implements bind.Binder.
func (t *Type) Bind(arg value.Value) error {
	if arg == nil {
		arg = Text.String()
	}
	for _, known := range []Type{None, Text, ExpandedText, Binary, DWord, Texts, QWord} {
		if strings.EqualFold(value.Str(arg), known.String()) {
			*t = known
			return nil
		}
	}
	return errors.New("must be REG_SZ, REG_EXPAND_SZ, REG_MULTI_SZ, REG_DWORD, REG_QWORD, REG_BINARY or REG_NONE")
}

// Value is one entry of a key, as it is stored. A key's default value has no name.
type Value struct {
	Name string
	Type Type
	Raw  []byte
}

// NewValue stores a user's data as a type. Its error completes a sentence about the data.
func NewValue(name string, kind Type, data value.Value) (made Value, err error) {
	made = Value{Name: name, Type: kind}
	switch kind {
	case Text, ExpandedText:
		made.Raw, err = appendText(nil, data)
	case Texts:
		for _, item := range value.OneOrMany(data) {
			if made.Raw, err = appendText(made.Raw, item); err != nil {
				return made, err
			}
		}
		made.Raw = append(made.Raw, 0, 0)
	case DWord:
		made.Raw, err = encodeNumber(data, 32)
	case QWord:
		made.Raw, err = encodeNumber(data, 64)
	default:
		made.Raw, err = encodeBytes(data)
	}
	return made, err
}

func appendText(raw []byte, data value.Value) (_ []byte, err error) {
	text := ""
	if data != nil {
		if text, err = bind.Text(data); err != nil {
			return nil, err
		}
	}
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("cannot hold a null character")
	}
	return binary.Append(raw, binary.LittleEndian, utf16.Encode([]rune(text+"\x00")))
}

// encodeNumber takes a negative number as its two's complement.
func encodeNumber(data value.Value, bits int) ([]byte, error) {
	text, base := strings.TrimSpace(value.Str(data)), 10
	if flag, ok := data.(bool); ok {
		text = map[bool]string{false: "0", true: "1"}[flag]
	} else if digits, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		text, base = digits, 16
	}
	number, err := strconv.ParseUint(text, base, bits)
	if err != nil {
		signed, err := strconv.ParseInt(text, base, bits)
		if err != nil {
			return nil, fmt.Errorf("must be a whole number that fits %d bits", bits)
		}
		number = uint64(signed)
	}
	return binary.LittleEndian.AppendUint64(nil, number)[:bits/8], nil
}

func encodeBytes(data value.Value) ([]byte, error) {
	switch data := data.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(data), nil
	case value.Bytes:
		return []byte(data), nil
	}
	return nil, bind.Mismatch("text or bytes", data)
}

// Data returns what the value holds. One that does not fit its type is bytes.
func (v Value) Data() value.Value {
	switch {
	case v.Type == Text || v.Type == ExpandedText:
		text, _, _ := strings.Cut(v.text(), "\x00")
		return text
	case v.Type == Texts:
		text := strings.TrimSuffix(strings.TrimSuffix(v.text(), "\x00"), "\x00")
		if text == "" {
			return value.NewList()
		}
		return value.ListOf(strings.Split(text, "\x00"))
	case v.Type == DWord && len(v.Raw) == 4:
		return decodeNumber(uint64(binary.LittleEndian.Uint32(v.Raw)))
	case v.Type == QWord && len(v.Raw) == 8:
		return decodeNumber(binary.LittleEndian.Uint64(v.Raw))
	}
	return value.Bytes(v.Raw)
}

func decodeNumber(number uint64) value.Value {
	if number > math.MaxInt {
		return new(big.Int).SetUint64(number)
	}
	return int(number)
}

func (v Value) text() string {
	units := make([]uint16, len(v.Raw)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(v.Raw[2*i:])
	}
	return string(utf16.Decode(units))
}

// Same reports whether two values have one type and mean the same.
func (v Value) Same(other Value) bool {
	return v.Type == other.Type && value.Equal(v.Data(), other.Data())
}

// Data returns what the value of a name holds, or nil.
func (l Listing) Data(name string) value.Value {
	at := slices.IndexFunc(l.Values, func(held Value) bool { return strings.EqualFold(held.Name, name) })
	if at < 0 {
		return nil
	}
	return l.Values[at].Data()
}
