package manager

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/pkg/winrepo"
)

// Windows runs the installers that winrepo definitions name. It has no transactions: each package stands alone.
type Windows struct {
	Repo *winrepo.Repo
	// earlier gives what was installed before the first change.
	earlier func() (map[string][]string, error)
	events  []event
}

// event is a package that was installed or removed, and has something to tell.
type event struct {
	name, action string
	winrepo.Outcome
}

func newWindows(env *call.Env) (Manager, error) {
	repo, err := winrepo.Open(env)
	return &Windows{Repo: repo}, err
}

func (o Options) forWinrepo(extraFlags string) winrepo.Options {
	return winrepo.Options{
		ExtraFlags: extraFlags, DownloadOnly: o.DownloadOnly, Insecure: o.Insecure,
		NoteReboot: o.ReportReboot == nil || *o.ReportReboot,
	}
}

// Installed implements Manager.
func (w *Windows) Installed(ctx context.Context) (*Inventory, error) {
	versions, err := w.Repo.Installed(ctx, winrepo.Filter{})
	return &Inventory{Versions: versions}, err
}

// Compare implements Manager.
func (*Windows) Compare(a, b string) int { return winrepo.Compare(a, b) }

// Refresh implements Manager. It counts the files of definitions.
func (w *Windows) Refresh(ctx context.Context, options Options) (value.Value, error) {
	catalog, err := w.Repo.Refresh(ctx, options.Asked)
	if err != nil {
		return nil, err
	}
	sound, failed := catalog.Files.Len(), catalog.Faults.Len()
	if failed > 0 && options.Strict {
		return nil, fmt.Errorf(
			"%d of %d files of definitions have faults; the others are in use:\n%s",
			failed,
			sound+failed,
			strings.Join(catalog.Problems(), "\n"),
		)
	}
	summary := value.DictOf("total", sound+failed, "success", sound, "failed", failed)
	if options.Verbose {
		summary.Set("success_list", catalog.Files.Clone())
	}
	if options.Verbose || failed > 0 {
		summary.Set("failed_list", catalog.Faults.Clone())
	}
	return summary, nil
}

// Offers implements Manager.
func (w *Windows) Offers(ctx context.Context, names []string, options Options) (map[string]Offer, error) {
	offers := map[string]Offer{}
	for _, pattern := range names {
		catalog, err := w.Repo.Knowing(ctx, pattern, "")
		if err != nil {
			return nil, err
		}
		for _, name := range catalog.Matching(pattern) {
			candidate, err := w.Repo.Candidate(ctx, name, options.forWinrepo(""))
			if err != nil {
				return nil, err
			}
			offers[name] = Offer{Candidate: candidate, Versions: catalog.Versions(name)}
		}
	}
	return offers, nil
}

// each goes on after a package that fails.
func (w *Windows) each(ctx context.Context, action string, targets []Target, act func(Target) (winrepo.Outcome, error)) (err error) {
	if w.earlier, err = w.Repo.Watch(ctx); err != nil {
		return err
	}
	var failures []error
	for _, target := range targets {
		outcome, err := act(target)
		failures = append(failures, err)
		if ctx.Err() != nil {
			break
		}
		if err == nil && outcome != (winrepo.Outcome{}) {
			w.events = append(w.events, event{target.Name, action, outcome})
		}
	}
	return errors.Join(failures...)
}

// Install implements Manager.
func (w *Windows) Install(ctx context.Context, targets []Target, options Options) error {
	return w.each(ctx, "install", targets, func(target Target) (winrepo.Outcome, error) {
		if target.File != "" {
			return winrepo.Outcome{}, fmt.Errorf(`"sources" on Windows %w: write a definition for %s`, bind.ErrUnsupported, target.Name)
		}
		// What has updated itself past its definitions is the newest already.
		if target.Newest && target.Downgrade {
			return winrepo.Outcome{}, nil
		}
		tuning := options.forWinrepo(options.ExtraInstallFlags)
		tuning.Reinstall = target.Reinstall
		return w.Repo.Install(ctx, target.Name, target.Version, tuning)
	})
}

// Remove implements Manager. To purge is no different.
func (w *Windows) Remove(ctx context.Context, targets []Target, _ bool, options Options) error {
	return w.each(ctx, "uninstall", targets, func(target Target) (winrepo.Outcome, error) {
		return w.Repo.Remove(ctx, target.Name, target.Version, options.forWinrepo(options.ExtraUninstallFlags))
	})
}

// Upgrades implements Manager.
func (w *Windows) Upgrades(ctx context.Context, options Options) (map[string]string, error) {
	installed, err := w.Repo.Installed(ctx, winrepo.Filter{})
	upgrades := map[string]string{}
	for name, versions := range installed {
		candidate, err := w.Repo.Candidate(ctx, name, options.forWinrepo(""))
		if err != nil {
			return nil, err
		}
		if candidate != "" && winrepo.Compare(candidate, versions[len(versions)-1]) > 0 {
			upgrades[name] = candidate
		}
	}
	return upgrades, err
}

// Upgrade implements Manager.
func (w *Windows) Upgrade(ctx context.Context, options Options) error {
	upgrades, err := w.Upgrades(ctx, options)
	if err != nil {
		return err
	}
	var targets []Target
	for _, name := range slices.Sorted(maps.Keys(upgrades)) {
		targets = append(targets, Target{Name: name, Version: upgrades[name]})
	}
	return w.Install(ctx, targets, options)
}

func errNoFileLists() error {
	return fmt.Errorf("finding a package's files on Windows %w", bind.ErrUnsupported)
}

// Files implements Manager.
func (*Windows) Files(context.Context, string) ([]string, error) { return nil, errNoFileLists() }

// Owner implements Manager.
func (*Windows) Owner(context.Context, string) (string, error) { return "", errNoFileLists() }

// FileSuffix implements Manager.
func (*Windows) FileSuffix() string { return "" }

// Earlier implements Narrator.
func (w *Windows) Earlier() (map[string][]string, error) {
	if w.earlier == nil {
		return nil, nil
	}
	return w.earlier()
}

// Narrate implements Narrator.
func (w *Windows) Narrate(changes *value.Dict, now *Inventory) (notes []string) {
	for _, told := range w.events {
		change, ok := changes.At(told.name).(*value.Dict)
		if !ok {
			change = value.DictOf("old", now.Version(told.name), "new", now.Version(told.name))
			changes.Set(told.name, change)
		}
		for _, detail := range [][3]string{
			{told.action + " status", told.Status, "%s: %s."},
			{"registered name", told.Name, "%s took the name '%s' in the registry."},
			{"registered version", told.Version, "%s took the version %s in the registry."},
		} {
			if key, text, sentence := detail[0], detail[1], detail[2]; text != "" {
				change.Set(key, text)
				notes = append(notes, fmt.Sprintf(sentence, told.name, text))
			}
		}
	}
	w.events = nil
	return notes
}
