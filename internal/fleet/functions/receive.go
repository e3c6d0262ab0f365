package functions

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/fleet/files"
	"brine/internal/host/safefile"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

// Receive writes the files that `brine cp` sends, and gives true or the fault for each path.
type Receive struct {
	// Files maps each file's path, relative to Dest, to its text or to a description of what was uploaded.
	Files *value.Dict `salt:"files,required"`
	// Dest is a folder or, for one file, the path to give it.
	Dest string `salt:"dest,required"`
	// MakeDirs makes the folders that are missing.
	MakeDirs bool `salt:"makedirs"`
}

// upload describes a file that is attached to the job, or a folder.
type upload struct {
	Hash   string `salt:"sha256"`
	Size   int64  `salt:"size"`
	Mode   *int   `salt:"mode"`
	Folder bool   `salt:"folder"`
}

// Run implements call.Function.
func (a Receive) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if !filepath.IsAbs(a.Dest) {
		return nil, fmt.Errorf("the destination %q is not an absolute path", a.Dest)
	}
	intoFolder := a.Files.Len() > 1 || strings.HasSuffix(filepath.ToSlash(a.Dest), "/") || safefile.Stat(a.Dest).IsDir()
	written := &value.Dict{}
	result := job.Result{Value: written}
	for name, content := range a.Files.All() {
		path := a.Dest
		if relative := value.Str(name); intoFolder && filepath.IsLocal(relative) {
			path = filepath.Join(a.Dest, relative)
		} else if intoFolder {
			path = filepath.Join(a.Dest, filepath.Base(relative))
		}
		written.Set(path, true)
		if err := a.write(ctx, env, path, content); err != nil {
			written.Set(path, err.Error())
			result.Retcode = job.RetcodeError
		}
	}
	return result, nil
}

func (a Receive) write(ctx context.Context, env *call.Env, path string, content value.Value) error {
	if a.MakeDirs {
		if err := safefile.MkdirAll(filepath.Dir(path), safefile.Meta{}); err != nil {
			return err
		}
	}
	described, uploaded := content.(*value.Dict)
	if !uploaded {
		return safefile.ReplaceText(path, value.Str(content))
	}
	sent, err := bind.Into[upload](described)
	if err != nil {
		return err
	}
	var meta safefile.Meta
	if sent.Mode != nil {
		meta.Mode = new(safefile.Mode(*sent.Mode))
	}
	if sent.Folder {
		return safefile.MkdirAll(path, meta)
	}
	view, ok := env.Files.(*files.View)
	if !ok {
		return errors.New("only a job from a master has uploaded files")
	}
	return safefile.Replace(path, view.Attachment(ctx, sent.Hash, sent.Size), meta)
}
