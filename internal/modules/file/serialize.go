package file

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/host/linefile"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/charset"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
	"brine/internal/modules/slsutil"
)

// Serialize writes data to a file as YAML or JSON.
type Serialize struct {
	// Name is the file's path.
	Name Path `salt:"name,required"`
	// Dataset is the data.
	Dataset value.Value `salt:"dataset"`
	// DatasetPillar is the pillar key that holds the data instead.
	DatasetPillar string `salt:"dataset_pillar"`
	Owner
	// Mode is the octal mode.
	Mode *safefile.Mode `salt:"mode"`
	// Backup, if `minion`, keeps the replaced content for file.restore_backup.
	Backup string `salt:"backup"`
	// Makedirs creates the folders above the file.
	Makedirs bool `salt:"makedirs"`
	// ShowChanges, if False, keeps the diff out of the result.
	ShowChanges bool `salt:"show_changes" default:"true"`
	// Create, if False, does nothing when the file does not exist.
	Create bool `salt:"create" default:"true"`
	// Merge lays the data over what the file holds.
	Merge bool `salt:"merge_if_exists"`
	// Encoding is the encoding to write in, if not UTF-8.
	Encoding string `salt:"encoding"`
	// EncodingErrors is strict, replace or ignore, for a character that the encoding lacks.
	EncodingErrors string `salt:"encoding_errors" default:"strict"`
	// Format is yaml or json.
	Format string `salt:"serializer,alias=formatter" default:"yaml"`
	// Options are those of yaml.dump or json.dumps, as a list of dicts.
	Options []*value.Dict    `salt:"serializer_opts"`
	_       bind.Unsupported `salt:"deserializer_opts"`
	Checking
	others
}

// Plan implements call.State.
func (a Serialize) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	path, err := a.Name.Absolute()
	exists := safefile.Stat(path).IsRegular()
	if err != nil || !a.Create && !exists {
		return call.Plan{Comment: "File " + path + " is not present and is not set for creation"}, err
	}
	if onWindows && a.Mode != nil {
		return call.Plan{}, errNoModes
	}
	a.Format = strings.ToLower(a.Format)
	data, err := a.data(ctx, env)
	var merged *value.Dict
	if err == nil && a.Merge && exists {
		data, merged, err = a.merge(ctx, env, data)
	}
	if err != nil {
		return call.Plan{}, err
	}
	target := update{
		path: path, perms: a.Resolve(ctx, env, a.Mode), follow: true,
		makedirs: a.Makedirs, backup: a.Backup, hideDiff: !a.ShowChanges, checking: a.Checking,
	}
	if merged == nil || merged.Len() > 0 {
		if target.content, err = a.write(ctx, env, data); err != nil {
			return call.Plan{}, err
		}
	}
	if merged != nil {
		target.shownDiff = merged
	}
	return target.plan(ctx, env)
}

func (a Serialize) data(ctx context.Context, env *call.Env) (value.Value, error) {
	if (a.Dataset == nil) == (a.DatasetPillar == "") && (a.Dataset == nil || value.Truthy(a.Dataset)) {
		return nil, errors.New("give one of dataset and dataset_pillar")
	}
	if a.DatasetPillar == "" {
		return a.Dataset, nil
	}
	return pillarAt(ctx, env, a.DatasetPillar)
}

func pillarAt(ctx context.Context, env *call.Env, key string) (value.Value, error) {
	return (&Inline{ContentsPillar: []string{key}, ContentsDelimiter: value.Delimiter}).data(ctx, env)
}

// merge lays data over the file's. It also returns what that changes, if both are dicts.
func (a Serialize) merge(ctx context.Context, env *call.Env, data value.Value) (value.Value, *value.Dict, error) {
	text, err := safefile.ReadText(string(a.Name))
	if err == nil && a.Encoding != "" {
		text, err = charset.Decode(text, a.Encoding)
	}
	if err != nil || strings.TrimSpace(text) == "" {
		return data, nil, err
	}
	held, err := slsutil.Deserialize{Format: a.Format, Text: text}.Run(ctx, env)
	if err != nil || held == nil {
		return data, nil, wrap(err, "cannot read "+string(a.Name))
	}
	old, oldIsDict := held.(*value.Dict)
	update, newIsDict := data.(*value.Dict)
	if !oldIsDict || !newIsDict {
		return nil, nil, errors.New("merge_if_exists needs a dict in both the file and the dataset")
	}
	merged := old.Clone()
	value.MergeInto(merged, update.Clone(), false)
	return merged, dictChanges(old, merged), nil
}

func wrap(err error, context string) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", context, err)
}

func dictChanges(before, after *value.Dict) *value.Dict {
	changes := &value.Dict{}
	for key, now := range after.All() {
		was, existed := before.Lookup(key)
		wasDict, _ := was.(*value.Dict)
		nowDict, _ := now.(*value.Dict)
		switch {
		case !existed:
			changes.Set(key, value.DictOf("new", now, "old", "<_null_>"))
		case value.Equal(was, now):
		case wasDict != nil && nowDict != nil:
			changes.Set(key, dictChanges(wasDict, nowDict))
		default:
			changes.Set(key, value.DictOf("new", now, "old", was))
		}
	}
	return changes
}

func (a Serialize) write(ctx context.Context, env *call.Env, data value.Value) (*content, error) {
	options := value.DictOf("default_flow_style", false)
	if a.Format == "json" {
		options = value.DictOf("indent", 2, "separators", value.NewList(",", ": "), "sort_keys", true)
	}
	options = fetch.Variables(append([]*value.Dict{options}, a.Options...)...)
	written, err := slsutil.Serialize{Format: a.Format, Data: data, Options: options}.Run(ctx, env)
	if err != nil {
		return nil, err
	}
	text, err := charset.Encode(linefile.Native(value.Str(written)+"\n"), cmp.Or(a.Encoding, "utf-8"), a.EncodingErrors)
	return textContent(text), err
}

// Decode writes a file from base64 text.
type Decode struct {
	// Name is the file's path.
	Name Path `salt:"name,required"`
	// Encoded is the base64 text.
	Encoded string `salt:"encoded_data"`
	// ContentsPillar is the pillar key that holds the text instead.
	ContentsPillar string `salt:"contents_pillar"`
	// EncodingType must be base64.
	EncodingType string `salt:"encoding_type" default:"base64"`
	// Checksum is the type of digest that the changes show.
	Checksum string `salt:"checksum" default:"md5"`
}

// Plan implements call.State.
func (a Decode) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	switch {
	case (a.Encoded == "") == (a.ContentsPillar == ""):
		return call.Plan{}, errors.New("give one of encoded_data and contents_pillar")
	case a.EncodingType != "base64":
		return call.Plan{}, errors.New("encoding_type must be base64")
	case a.ContentsPillar != "":
		held, err := pillarAt(ctx, env, a.ContentsPillar)
		if err != nil {
			return call.Plan{}, err
		}
		a.Encoded = value.Str(held)
	}
	data, decodeErr := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(a.Encoded), ""))
	digest, hashErr := fetch.NewHash(a.Checksum)
	have, err := safefile.ReadText(string(a.Name))
	if err := errors.Join(decodeErr, hashErr, unlessMissing(err, true)); err != nil || have == string(data) && safefile.Stat(string(a.Name)).Exists() {
		return call.Plan{Comment: "File is in the correct state."}, err
	}
	sum := func(text string) string {
		digest.Reset()
		digest.Write([]byte(text))
		return hex.EncodeToString(digest.Sum(nil))
	}
	plan := call.Plan{Comment: "File is set to be updated."}
	report := call.Report{Comment: "File was updated.", Changes: value.DictOf("old", nil, "new", sum(string(data)))}
	if err == nil {
		report.Changes.Set("old", sum(have))
		plan.Changes = report.Changes
	}
	plan.Apply = func(context.Context) (call.Report, error) {
		return reportUnless(safefile.ReplaceText(string(a.Name), string(data)), report)
	}
	return plan, nil
}
