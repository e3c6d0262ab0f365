// Package archive unpacks and makes tar and zip files.
package archive

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
	"brine/internal/modules/file"
)

// Register adds this package's functions and states.
func Register(r *call.Registry) {
	call.AddState[Extracted](r, "archive.extracted")
	call.AddQuery[List](r, "archive.list")
	call.AddQuery[IsEncrypted](r, "archive.is_encrypted")
	call.AddFunction[Tar](r, "archive.tar")
	call.AddFunction[Gzip](r, "archive.gzip")
	call.AddFunction[Gunzip](r, "archive.gunzip")
	call.AddFunction[Zip](r, "archive.zip")
	call.AddFunction[CmdZip](r, "archive.cmd_zip")
	call.AddFunction[Unzip](r, "archive.unzip")
	call.AddFunction[CmdUnzip](r, "archive.cmd_unzip")
}

// Located holds the arguments that find an archive to look at.
type Located struct {
	// Clean removes a download from the cache afterwards.
	Clean bool `salt:"clean"`
	// Saltenv is the environment of a salt:// address.
	Saltenv string `salt:"saltenv,keyword"`
	// SourceHash is the digest of a download.
	SourceHash string `salt:"source_hash,keyword"`
	// UseEtag asks the server whether an earlier download is still current.
	UseEtag bool `salt:"use_etag,keyword"`
}

func (l Located) members(ctx context.Context, env *call.Env, address string, opened archive) ([]member, error) {
	source := fetch.Source{Address: address, Saltenv: l.Saltenv, Hash: l.SourceHash, UseEtag: l.UseEtag}
	fetched, err := source.Fetch(ctx, env)
	if err != nil {
		return nil, err
	}
	opened.path = fetched.Local
	members, err := opened.list(ctx)
	if l.Clean {
		err = errors.Join(err, source.Forget(env))
	}
	return members, err
}

// List lists what a tar or zip archive holds.
type List struct {
	// Name is the archive's path or address.
	Name string `salt:"name,required"`
	// Format is tar or zip. The default is told from the name.
	Format string       `salt:"archive_format"`
	_      bind.Ignored `salt:"options"`
	// Strip is how many folders to drop from the start of each name.
	Strip int `salt:"strip_components"`
	Located
	// Verbose sorts the names into dirs, files and links, and lists those at the top level.
	Verbose bool `salt:"verbose"`
}

// Run implements call.Function.
func (a List) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	format, err := formatOf(a.Format, a.Name)
	if err != nil {
		return nil, err
	}
	members, err := a.members(ctx, env, a.Name, archive{format: format, strip: max(a.Strip, 0)})
	var folders, files, links []string
	for _, entry := range members {
		for folder := filepath.Dir(entry.path); format == "zip" && folder != "."; folder = filepath.Dir(folder) {
			folders = append(folders, filepath.ToSlash(folder)+"/")
		}
		switch {
		case entry.isDir():
			folders = append(folders, entry.path+"/")
		case entry.isLink():
			links = append(links, entry.path)
		default:
			files = append(files, entry.path)
		}
	}
	if !a.Verbose {
		return value.ListOf(sortedSet(slices.Concat(folders, files, links))), err
	}
	topFolders, topFiles, topLinks := topLevel(members)
	return value.DictOf(
		"dirs", value.ListOf(sortedSet(folders)), "files", value.ListOf(sortedSet(files)), "links", value.ListOf(sortedSet(links)),
		"top_level_dirs", value.ListOf(topFolders), "top_level_files", value.ListOf(topFiles), "top_level_links", value.ListOf(topLinks),
	), err
}

// IsEncrypted reports whether a zip needs a password.
type IsEncrypted struct {
	// Name is the zip's path or address.
	Name string `salt:"name,required"`
	Located
}

// Run implements call.Function.
func (a IsEncrypted) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	members, err := a.members(ctx, env, a.Name, archive{format: "zip"})
	return slices.ContainsFunc(members, func(entry member) bool { return entry.encrypted }), err
}

// Runner holds the arguments of the functions that run a program.
type Runner struct {
	_ bind.Unsupported `salt:"template"`
	// RunAs is the user to run as.
	RunAs string `salt:"runas,keyword"`
}

func (r Runner) run(ctx context.Context, env *call.Env, folder string, args ...string) (value.Value, error) {
	lines, err := runProgram(ctx, env, process.Command{Args: args, Dir: folder}, r.RunAs)
	return value.ListOf(lines), err
}

// expand returns the paths that some globs match, relative to a folder unless they are absolute.
func expand(patterns []string, folder string) []string {
	var paths []string
	for _, pattern := range patterns {
		prefix := ""
		if folder != "" && !filepath.IsAbs(pattern) {
			prefix = filepath.Clean(folder) + "/"
		}
		matches := file.ExpandGlob(prefix + pattern)
		if matches == nil {
			matches = []string{pattern}
		}
		for _, match := range matches {
			paths = append(paths, strings.TrimPrefix(match, prefix))
		}
	}
	return paths
}

// Tar runs tar, and returns the lines that it printed.
type Tar struct {
	// Options are tar's options, ending with f, such as czf.
	Options string `salt:"options,required"`
	// File is the archive.
	File string `salt:"tarfile,required"`
	// Sources are the paths or globs to pack or unpack.
	Sources bind.CommaList `salt:"sources"`
	// Dest is the folder to unpack into.
	Dest string `salt:"dest"`
	// Cwd is the folder to run in.
	Cwd string `salt:"cwd"`
	Runner
}

// Run implements call.Function.
func (a Tar) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	args := slices.Concat([]string{"tar"}, strings.Fields(a.Options), []string{a.File})
	if a.Dest != "" {
		args = append(args, "-C", a.Dest)
	}
	return a.run(ctx, env, a.Cwd, slices.Concat(args, []string{"--"}, expand(a.Sources, a.Cwd))...)
}

// Gzip compresses a file with gzip, which replaces it.
type Gzip struct {
	// File is the file.
	File string `salt:"sourcefile,required,alias=gzipfile"`
	Runner
	// Options are gzip's options.
	Options string `salt:"options,keyword"`
}

// Run implements call.Function.
func (a Gzip) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.run(ctx, env, "", slices.Concat([]string{"gzip"}, strings.Fields(a.Options), []string{"--", a.File})...)
}

// Gunzip decompresses a file with gzip, which replaces it.
type Gunzip Gzip

// Run implements call.Function.
func (a Gunzip) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	a.Options += " -d"
	return Gzip(a).Run(ctx, env)
}

// CmdZip packs files and folders with the zip program, and returns the lines that it printed.
type CmdZip struct {
	// File is the zip to make.
	File string `salt:"zip_file,required"`
	// Sources are the paths or globs to pack.
	Sources bind.CommaList `salt:"sources,required"`
	Runner
	// Cwd is the folder that relative sources are in.
	Cwd string `salt:"cwd"`
}

// Run implements call.Function.
func (a CmdZip) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.run(ctx, env, a.Cwd, append([]string{"zip", "-r", a.File, "--"}, expand(a.Sources, a.Cwd)...)...)
}

// Zip packs files and folders into a zip, and returns the names in it.
type Zip struct {
	// File is the zip to make.
	File string `salt:"zip_file,required"`
	// Sources are the paths or globs to pack.
	Sources bind.CommaList   `salt:"sources,required"`
	_       bind.Unsupported `salt:"template"`
	// Cwd is the folder that relative sources are in.
	Cwd string           `salt:"cwd"`
	_   bind.Unsupported `salt:"runas"`
	_   bind.Ignored     `salt:"zip64"`
}

// Run implements call.Function.
func (a Zip) Run(context.Context, *call.Env) (value.Value, error) {
	var names []string
	base := a.Cwd
	if !filepath.IsAbs(base) {
		base = filepath.Join("/", base)
	}
	for _, source := range expand(a.Sources, a.Cwd) {
		if filepath.IsAbs(source) == (a.Cwd != "") {
			return nil, errors.New("sources must be absolute paths or, with cwd, relative ones")
		}
		if drive := filepath.VolumeName(source); drive != "" {
			if len(names) > 0 && !strings.EqualFold(drive, filepath.VolumeName(base)) {
				return nil, errors.New("sources must be on one drive")
			}
			base, source = drive+string(filepath.Separator), source[len(drive):]
		}
		top := filepath.Join(base, source)
		err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && (path != top || !entry.IsDir()) && path != filepath.Clean(a.File) {
				name, _ := filepath.Rel(base, path)
				names = append(names, filepath.ToSlash(name))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	packed, sink := io.Pipe()
	defer packed.Close()
	go func() { sink.CloseWithError(writeZip(sink, base, names)) }()
	if err := safefile.Replace(a.File, packed, safefile.Meta{}); err != nil {
		return nil, err
	}
	return value.ListOf(names), nil
}

// writeZip adds a slash to the names of folders.
func writeZip(sink io.Writer, base string, names []string) error {
	packer := zip.NewWriter(sink)
	for i, name := range names {
		info, err := os.Stat(filepath.Join(base, name))
		if err != nil {
			return err
		}
		header, _ := zip.FileInfoHeader(info)
		if info.IsDir() {
			names[i] += "/"
		}
		header.Name, header.Method = names[i], zip.Deflate
		to, err := packer.CreateHeader(header)
		if err == nil && info.Mode().IsRegular() {
			var from safefile.Reader
			if from, err = safefile.Open(filepath.Join(base, name)); err == nil {
				_, err = io.Copy(to, from)
				_ = from.Close()
			}
		}
		if err != nil {
			return err
		}
	}
	return packer.Close()
}

// Unzipping holds the arguments of the functions that unpack a zip.
type Unzipping struct {
	// File is the zip.
	File string `salt:"zip_file,required"`
	// Dest is the folder to unpack into.
	Dest string `salt:"dest,required"`
	// Excludes are names to leave out.
	Excludes bind.CommaList `salt:"excludes"`
	// Options are options for the unzip program.
	Options string `salt:"options"`
	Runner
	// Trim limits how many names are returned: a number, or True for 100.
	Trim trim `salt:"trim_output,keyword"`
	// Password opens the zip. With archive.cmd_unzip, other users can see it while unzip runs.
	Password string `salt:"password,keyword"`
}

// Unzip unpacks a zip, and returns the names in it. Nothing is written outside the folder.
type Unzip struct {
	Unzipping
	// ExtractPerms gives the files the modes that the zip holds.
	ExtractPerms bool `salt:"extract_perms,keyword" default:"true"`
}

// Run implements call.Function.
func (a Unzip) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	if a.RunAs != "" {
		return nil, fmt.Errorf("runas, other than for archive.cmd_unzip, %w", bind.ErrUnsupported)
	}
	work := unpacker{
		archive:   archive{path: a.File, format: "zip", password: a.Password},
		env:       env,
		root:      a.Dest,
		keepModes: a.ExtractPerms,
		skip:      a.Excludes,
	}
	if _, err := work.list(ctx); err != nil {
		return nil, err
	}
	if err := safefile.MkdirAll(a.Dest, safefile.Meta{}); err != nil {
		return nil, err
	}
	names, err := work.run(ctx)
	return a.Trim.apply(names), err
}

// CmdUnzip unpacks a zip with the unzip program, and returns the lines that it printed.
type CmdUnzip struct{ Unzipping }

// Run implements call.Function.
func (a CmdUnzip) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	options, optionsErr := shellquote.Split(a.Options)
	members, err := archive{path: a.File, format: "zip"}.list(ctx)
	if err := errors.Join(optionsErr, err, checkForProgram(members, a.Dest)); err != nil {
		return nil, err
	}
	args := unzipArgs(a.File, a.Dest, options, a.Password)
	if len(a.Excludes) > 0 {
		args = slices.Concat(args, []string{"-x"}, a.Excludes)
	}
	lines, err := runProgram(ctx, env, process.Command{Args: args}, a.RunAs)
	return a.Trim.apply(lines), err
}

func unzipArgs(path, folder string, options []string, password string) []string {
	if password != "" {
		options = append([]string{"-P", password}, options...)
	}
	return slices.Concat([]string{"unzip"}, options, []string{path, "-d", folder})
}
