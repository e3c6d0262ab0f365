package archive

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/host/safefile"
)

// tarOptions is the argument `options`, for a tar archive.
type tarOptions struct {
	// words are the arguments for tar.
	words       []string
	strip       int
	noSameOwner bool
	// foreign says that some option is one that only tar itself understands.
	foreign bool
}

func parseTarOptions(text string) (tarOptions, error) {
	words, err := shellquote.Split(text)
	if err != nil {
		return tarOptions{}, fmt.Errorf("options: %w", err)
	}
	if len(words) > 0 && !strings.HasPrefix(words[0], "-") {
		words[0] = "-x" + strings.NewReplacer("x", "", "f", "").Replace(words[0])
	}
	options := tarOptions{words: words}
	// These choose a compression, which is told from the file anyway, or ask for what is always done.
	harmless := []string{"--gzip", "--gunzip", "--bzip2", "--xz", "--zstd", "--auto-compress", "--verbose", "--overwrite", "--same-owner", "--preserve-permissions", "v"}
	for i := 0; i < len(words); i++ {
		name, argument, joined := strings.Cut(words[i], "=")
		letters := ""
		if !strings.HasPrefix(name, "--") {
			letters = strings.TrimPrefix(name, "-")
		}
		switch {
		case name == "--strip" || name == "--strip-components":
			if !joined && i+1 < len(words) {
				i, argument = i+1, words[i+1]
			}
			if options.strip, err = strconv.Atoi(argument); err != nil || options.strip < 0 {
				return options, errors.New("options: --strip-components needs a number")
			}
		case strings.HasPrefix(name, "--abs") || strings.HasPrefix(name, "-") && strings.Contains(letters, "P"):
			return options, errors.New("options: --absolute-names would let the archive write outside its folder")
		case name == "--no-same-owner" || letters != "" && strings.Trim(letters, "xzjJavp") == "o":
			options.noSameOwner = true
		case !slices.Contains(harmless, name) && (letters == "" || name == letters || strings.Trim(letters, "xzjJavp") != ""):
			options.foreign = true
		}
	}
	return options, nil
}

// checkForProgram refuses an archive that another program could be led outside of root by.
func checkForProgram(members []member, root string) error {
	links := map[string]bool{}
	members = withoutDots(members)
	for _, entry := range members {
		links[entry.path] = links[entry.path] || entry.isLink()
	}
	if err := safefile.Check(root); err != nil {
		return err
	}
	top := safefile.Stat(root)
	for _, entry := range members {
		for folder := filepath.Dir(entry.path); folder != "."; folder = filepath.Dir(folder) {
			if links[filepath.ToSlash(folder)] {
				return fmt.Errorf("the archive's %q lies behind one of its own links", entry.Name)
			}
			path := filepath.Join(root, folder)
			if !safefile.Lstat(path).IsLink() {
				continue
			}
			inside := false
			err := safefile.At(path, true, func(place *safefile.Place) error {
				inside = place.IsBelow(top) || place.Info().Same(top)
				return nil
			})
			if !inside {
				return errors.Join(fmt.Errorf("the archive's %q would be outside %s, through a link", entry.Name, root), err)
			}
		}
	}
	return nil
}

// runProgram runs tar, unzip or the like, and returns the lines that it printed.
func runProgram(ctx context.Context, env *call.Env, command process.Command, runAs string) ([]string, error) {
	if runAs != "" {
		user, err := env.Accounts().User(ctx, runAs)
		if err != nil {
			return nil, err
		}
		command.User = &user
	}
	output, err := env.Succeed(ctx, command)
	if output.Stdout == "" {
		output.Stdout = output.Stderr // BSD tar lists there.
	}
	return strings.FieldsFunc(output.Stdout, func(char rune) bool { return char == '\n' }), err
}
