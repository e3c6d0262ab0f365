package cli

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"brine/internal/fleet/operator"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// cpFlags are the options of `brine cp`.
type cpFlags struct {
	operatorFlags
	targets targetFlags
	chunked bool
}

func (a *App) cpCommand() *cobra.Command {
	var options cpFlags
	command := &cobra.Command{
		Use:   "cp [options] TARGET SOURCE... DESTINATION",
		Short: "Copy files to minions (salt-cp)",
		Long: "Copy files of any size and content to the minions that TARGET matches.\n" +
			"The exit status is 0 only if every one of them wrote every file, 2 if none matched, and otherwise 1.",
		Args: wordCount(3, -1, "name a target, one or more files, and where to put them"),
		RunE: func(command *cobra.Command, words []string) error { return a.runCp(command.Context(), &options, words) },
	}
	options.add(command)
	command.Flags().BoolVarP(&options.chunked, "chunked", "C", false, "also copy folders, keep modes, and make the folders that are missing")
	command.Flags().BoolP("no-compression", "n", false, "")
	command.Flags().Lookup("no-compression").Hidden = true
	options.targets.add(command)
	return command
}

// parcel is the files of one copy.
type parcel struct {
	service   operator.Service
	keepModes bool
	files     *value.Dict
	hashes    []string
}

func (a *App) runCp(ctx context.Context, options *cpFlags, words []string) error {
	console, err := a.openConsole(&options.operatorFlags)
	if err != nil {
		return err
	}
	sending := parcel{service: console.client, keepModes: options.chunked, files: &value.Dict{}}
	destination := words[len(words)-1]
	for _, source := range words[1 : len(words)-1] {
		info, err := os.Stat(source)
		switch {
		case err != nil:
		case !info.IsDir():
			err = sending.addFile(ctx, source, filepath.Base(source))
		case !options.chunked:
			err = fmt.Errorf("%s is a folder; add --chunked to copy it", source)
		default:
			destination = strings.TrimSuffix(destination, "/") + "/"
			err = sending.addFolder(ctx, source)
		}
		if err != nil {
			return err
		}
	}
	request := options.targets.request(words[0], job.Call{Function: operator.ReceiveFunction,
		Args: []value.Value{sending.files, destination}, Kwargs: value.DictOf("makedirs", options.chunked)})
	request.Attachments = sending.hashes
	started, err := console.start(ctx, console.client, request)
	if err != nil {
		return err
	}
	tally, err := console.follow(ctx, console.client, started, view{static: true})
	if err != nil {
		return err
	}
	return verdict(tally)
}

func (p *parcel) addFolder(ctx context.Context, folder string) error {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		path, relative := filepath.Join(folder, name), filepath.Join(filepath.Base(absolute), name)
		if err != nil {
			return err
		}
		if !entry.IsDir() {
			return p.addFile(ctx, path, relative)
		}
		// A folder with something in it is made on the way.
		children, err := os.ReadDir(path)
		if len(children) == 0 {
			p.files.Set(relative, value.DictOf("folder", true))
		}
		return err
	})
}

func (p *parcel) addFile(ctx context.Context, path, name string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not an ordinary file", path)
	case p.files.Has(name):
		return fmt.Errorf("two of the files would both be named %s", name)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash, err := p.service.Upload(ctx, file)
	if err != nil {
		return fmt.Errorf("cannot give %s to the master: %w", path, err)
	}
	size, err := file.Seek(0, io.SeekCurrent)
	described := value.DictOf("sha256", hash, "size", int(size))
	if p.keepModes {
		described.Set("mode", int(info.Mode().Perm()))
	}
	p.files.Set(name, described)
	p.hashes = append(p.hashes, hash)
	return err
}
