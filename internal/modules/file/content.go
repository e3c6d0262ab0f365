package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/charset"
	"brine/internal/lang/diff"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// smallFile is the size up to which a source is held in memory. A larger one streams.
const smallFile = 64 << 10

// content is what a file should hold: a text, or the file at a path.
type content struct {
	text, path string
	size       int64
	mode       safefile.Mode
	// inTree marks a path under the file roots, whose links are the administrator's.
	inTree bool
}

func textContent(text string) *content {
	return &content{text: text, size: int64(len(text))}
}

type sourceKey call.Fetched

// fetchContent returns a source as it is. Many states may share one, so one in the tree is read once.
func fetchContent(ctx context.Context, env *call.Env, source fetch.Source) (*content, error) {
	if address, inTree := source.InTree(env); inTree {
		fetched, err := env.Tree.Find(ctx, address.Saltenv, address.Path)
		if err != nil {
			return nil, err
		}
		return call.Existing(env, sourceKey(fetched), func() (*content, error) { return readContent(fetched, true) })
	}
	fetched, err := source.Fetch(ctx, env)
	if err != nil {
		return nil, err
	}
	return readContent(fetched, false)
}

func readContent(fetched call.Fetched, inTree bool) (loaded *content, err error) {
	loaded = &content{path: fetched.Local, size: fetched.Size, mode: safefile.ModeOf(fetched.Mode), inTree: inTree}
	if fetched.Size > smallFile {
		return loaded, nil
	}
	loaded.text, err = safefile.ReadText(fetched.Local)
	if inTree && errors.Is(err, safefile.ErrPlantedLink) {
		return loaded, nil
	}
	loaded.path, loaded.size = "", int64(len(loaded.text))
	return loaded, err
}

func (c *content) open() (io.ReadCloser, error) {
	switch {
	case c.path == "":
		return io.NopCloser(strings.NewReader(c.text)), nil
	case c.inTree:
		return os.Open(c.path)
	}
	return safefile.Open(c.path)
}

// writeTo replaces the file at a place.
func (c *content) writeTo(place *safefile.Place, meta safefile.Meta, batch *safefile.Batch) error {
	from, err := c.open()
	if err != nil {
		return err
	}
	defer from.Close()
	return batch.Replace(place, from, meta)
}

// head returns the start of the content.
func (c *content) head(size int64) (string, error) {
	from, err := c.open()
	if err != nil {
		return "", err
	}
	defer from.Close()
	data, err := io.ReadAll(io.LimitReader(from, size))
	return string(data), err
}

// differences compares an open file with the content, and describes how they differ. It returns "" if they do not.
func (c *content) differences(have safefile.Reader, path string) (string, error) {
	if c.path == "" && have.Size <= diff.MaxSize {
		text, err := have.Text()
		if err != nil || text == c.text {
			return "", err
		}
		return diff.Files("", "", text, c.text), nil
	}
	if have.Size == c.size {
		if same, err := c.equals(have); same || err != nil {
			return "", err
		}
	}
	// One byte past the limit is enough for the diff to know that a file is large.
	before, beforeErr := (&content{path: path}).head(diff.MaxSize + 1)
	after, afterErr := c.head(diff.MaxSize + 1)
	if before == after && max(have.Size, c.size) > diff.MaxSize {
		after += "\n"
	}
	return diff.Files("", "", before, after), errors.Join(beforeErr, afterErr)
}

func (c *content) equals(other io.Reader) (bool, error) {
	own, err := c.open()
	if err != nil {
		return false, err
	}
	defer own.Close()
	size := min(c.size+1, 256<<10)
	ours, theirs := make([]byte, size), make([]byte, size)
	for {
		ourSize, ourErr := io.ReadFull(own, ours)
		theirSize, theirErr := io.ReadFull(other, theirs)
		for _, err := range []error{ourErr, theirErr} {
			if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
				return false, err
			}
		}
		if same := bytes.Equal(ours[:ourSize], theirs[:theirSize]); !same || ourErr != nil {
			return same, nil
		}
	}
}

// Templating holds the arguments that make a source a template.
type Templating struct {
	// Template is the engine to render with, such as jinja.
	Template Setting `salt:"template"`
	// Defaults are variables for the template.
	Defaults *value.Dict `salt:"defaults"`
	// Context holds variables that win over defaults.
	Context *value.Dict `salt:"context"`
}

// Verification holds the arguments that say how a downloaded source is checked.
type Verification struct {
	// SourceHash is the source's digest, as DIGEST or TYPE=DIGEST, or the address of a list of digests.
	SourceHash Setting `salt:"source_hash"`
	// SourceHashName is the name to look for in that list.
	SourceHashName string `salt:"source_hash_name"`
	// SkipVerify allows a download with no source_hash. It is then downloaded only once.
	SkipVerify bool `salt:"skip_verify"`
	// UseEtag allows a download with no source_hash, and asks the server each time whether it has changed.
	UseEtag bool `salt:"use_etag"`
	// VerifySSL checks the server's certificate.
	VerifySSL bool `salt:"verify_ssl" default:"true"`

	_ bind.Unsupported `salt:"signature source_hash_sig signed_by_any signed_by_all keyring gnupghome,keyword"`
}

// Choose returns the first of the choices that exists, to be checked in this way.
func (v Verification) Choose(ctx context.Context, env *call.Env, choices fetch.Choices, destination string) (fetch.Source, error) {
	source, err := choices.First(ctx, env, fetch.Source{
		Hash: string(v.SourceHash), HashName: v.SourceHashName, Destination: destination,
		NeedHash: !v.SkipVerify, Reuse: v.SkipVerify, UseEtag: v.UseEtag, Insecure: !v.VerifySSL,
	})
	if v.SkipVerify {
		source.Hash = ""
	}
	return source, err
}

// Inline holds the arguments that give a file's content without a source.
type Inline struct {
	// Contents is the file's text, or a list of its lines.
	Contents value.Value `salt:"contents"`
	// ContentsPillar is the pillar key, or list of keys, that holds the text.
	ContentsPillar []string `salt:"contents_pillar"`
	// ContentsGrains is the grain, or list of grains, that holds the text.
	ContentsGrains []string `salt:"contents_grains"`
	// ContentsNewline ends the text with a newline.
	ContentsNewline bool `salt:"contents_newline" default:"true"`
	// ContentsDelimiter separates the parts of those keys.
	ContentsDelimiter string `salt:"contents_delimiter" default:":"`
	// AllowEmpty lets the text be empty.
	AllowEmpty bool `salt:"allow_empty" default:"true"`
	// Encoding is the encoding to write the text in, if not UTF-8.
	Encoding string `salt:"encoding"`
	// EncodingErrors is strict, replace or ignore, for a character that the encoding lacks.
	EncodingErrors string `salt:"encoding_errors" default:"strict"`
}

// given counts the ways in which a text was given.
func (i *Inline) given() int {
	count := 0
	for _, isGiven := range []bool{i.Contents != nil, i.ContentsPillar != nil, i.ContentsGrains != nil} {
		if isGiven {
			count++
		}
	}
	return count
}

func (i *Inline) data(ctx context.Context, env *call.Env) (value.Value, error) {
	switch {
	case i.ContentsPillar != nil:
		pillar, err := env.Pillar(ctx)
		if err != nil {
			return nil, err
		}
		return i.gather("pillar key", pillar, i.ContentsPillar)
	case i.ContentsGrains != nil:
		return i.gather("grain", env.Grains(), i.ContentsGrains)
	}
	return i.Contents, nil
}

func (i *Inline) gather(kind string, from *value.Dict, keys []string) (value.Value, error) {
	var parts []string
	for _, key := range keys {
		found, ok := value.Traverse(from, key, i.ContentsDelimiter)
		if !ok {
			return nil, fmt.Errorf("the %s %s does not exist", kind, key)
		}
		if len(keys) == 1 {
			return found, nil
		}
		parts = append(parts, value.Str(found))
	}
	return strings.Join(parts, "\n"), nil
}

// content returns the text with this system's line ends, rendered and encoded. It is nil for a key that holds null.
func (i *Inline) content(ctx context.Context, env *call.Env, templating Templating) (*content, error) {
	data, err := i.data(ctx, env)
	switch {
	case err != nil || data == nil:
		return nil, err
	case !i.AllowEmpty && !value.Truthy(data):
		return nil, errors.New("the contents are empty, and allow_empty is False")
	}
	if binary, ok := data.(value.Bytes); ok {
		// Bytes that happen to be text are treated as text, unless contents_newline asks to leave them alone.
		data = string(binary)
		if !i.ContentsNewline || !utf8.ValidString(string(binary)) {
			return textContent(string(binary)), nil
		}
	}
	text := ""
	if whole, ok := data.(string); ok {
		text = withUnixLines(whole)
	} else {
		var joined strings.Builder
		for _, part := range value.OneOrMany(data) {
			joined.WriteString(withUnixLines(value.Str(part)))
		}
		text = joined.String()
	}
	if !i.ContentsNewline {
		text = strings.TrimRight(text, "\n")
	}
	if templating.Template != "" {
		text, err = fetch.RenderInline(
			ctx,
			env,
			string(templating.Template),
			"contents",
			text,
			fetch.Variables(templating.Defaults, templating.Context),
		)
	}
	text = linefile.Native(text)
	if err == nil && i.Encoding != "" {
		text, err = charset.Encode(text, i.Encoding, i.EncodingErrors)
	}
	return textContent(text), err
}

func withUnixLines(text string) string {
	return terminated(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), "\n")
}

// terminated ends a text's last line.
func terminated(text, lineEnd string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + lineEnd
}
