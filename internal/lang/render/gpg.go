package render

import (
	"context"
	"strings"
	"unicode/utf8"

	"brine/internal/lang/source"
	"brine/internal/lang/value"
)

const (
	armorStart = "-----BEGIN PGP MESSAGE-----"
	armorEnd   = "-----END PGP MESSAGE-----"
)

// decrypter replaces armored messages with their plain text.
type decrypter struct {
	ctx     context.Context
	host    Host
	locator source.Locator
	walk    value.Walk
}

func decryptDocument(ctx context.Context, host Host, document Document) (_ Document, err error) {
	d := decrypter{ctx: ctx, host: host, locator: document.Locator}
	document.Data, err = d.decrypt(document.Data, 0)
	return document, err
}

// decrypt changes v in place. offset is that of the key that v is under.
func (d *decrypter) decrypt(v value.Value, offset int) (_ value.Value, err error) {
	switch v := v.(type) {
	case string:
		plain, err := d.decryptText(v)
		return plain, d.locator.Locate(offset).Wrap(err)
	case *value.Dict:
		entries := v.Entries()
		d.walk.Enter(len(entries))
		defer d.walk.Leave()
		for i := 0; i < len(entries) && err == nil; i++ {
			entries[i].Value, err = d.decrypt(entries[i].Value, entries[i].Offset)
		}
	case *value.List:
		d.walk.Enter(len(v.Items))
		defer d.walk.Leave()
		for i := 0; i < len(v.Items) && err == nil; i++ {
			v.Items[i], err = d.decrypt(v.Items[i], offset)
		}
	}
	return v, err
}

func (d *decrypter) decryptText(text string) (value.Value, error) {
	var decrypted strings.Builder
	rest := text
	for {
		before, inside, _ := strings.Cut(rest, armorStart)
		message, after, found := strings.Cut(inside, armorEnd)
		if !found {
			break
		}
		plain, err := d.host.Decrypt(d.ctx, armorStart+message+armorEnd)
		if err != nil {
			return nil, err
		}
		decrypted.WriteString(before + plain)
		rest = after
	}
	if len(rest) == len(text) {
		return text, nil
	}
	text = strings.TrimRight(decrypted.String()+rest, "\n")
	if !utf8.ValidString(text) {
		return value.Bytes(text), nil
	}
	return text, nil
}
