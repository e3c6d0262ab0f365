package winrepo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"brine/internal/host/lock"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Options tune one installation or removal.
type Options struct {
	ExtraFlags                                    string
	Reinstall, DownloadOnly, Insecure, NoteReboot bool
}

// Outcome is what there is to say of a package that was installed or removed, beyond its version.
type Outcome struct {
	// Status is empty for a plain success.
	Status string
	// Name and Version are as the registry has them, if that is not as the definition does.
	Name, Version string
}

const (
	lookPause = 250 * time.Millisecond
	// quiet is how long a product that is only likely must stay the best, in case a better one follows.
	quiet = 3 * time.Second
	// turnPatience is how long a job waits for the installer of another.
	turnPatience = 2 * time.Hour
)

// inTurn keeps jobs from installing at once, when neither could tell whose product had appeared.
func (r *Repo) inTurn(ctx context.Context, act func(survey) (Outcome, error)) (Outcome, error) {
	held, err := lock.Take(ctx, filepath.Join(filepath.Dir(r.memoryPath()), "lock"), turnPatience)
	if err != nil {
		return Outcome{}, fmt.Errorf("while waiting for another job's installer: %w", err)
	}
	defer held.Close()
	defer r.env.Changed()
	before, err := r.surveyAfresh(ctx)
	if err != nil {
		return Outcome{}, err
	}
	return act(before)
}

// await looks at the registry until settled is content or winrepo_install_wait has passed, and returns the last look.
// Many an installer starts another program to do the work, and exits.
func (r *Repo) await(ctx context.Context, settled func(survey) bool) (survey, error) {
	for deadline := time.Now().Add(r.settings.Wait); ; {
		now, err := r.surveyAfresh(ctx)
		if err != nil || settled(now) || time.Now().After(deadline) {
			return now, err
		}
		if err := pause(ctx, lookPause); err != nil {
			return now, err
		}
	}
}

// Candidate returns the newest version of a package, or "" if it has no definition. That of a `latest`
// definition is the version that is installed, for as long as the installer is the one that brought it.
func (r *Repo) Candidate(ctx context.Context, name string, options Options) (string, error) {
	now, err := r.survey(ctx)
	if err != nil {
		return "", err
	}
	newest, unknown := now.catalog.find(name, "")
	if unknown != nil || newest.version != Latest {
		return newest.version, nil //nolint:nilerr // No definition is no candidate.
	}
	for _, installed := range now.productsOf(name, "") {
		for _, known := range now.records {
			if known.Package != name || known.Digest == "" || !known.mayHaveBecome(installed) {
				continue
			}
			// An installer that cannot be fetched is a fault to report when it is needed.
			if digest, _ := r.digest(ctx, newest, options); digest == known.Digest {
				return now.versionAs(name, installed), nil
			}
		}
	}
	return Latest, nil
}

// Install brings a version of a package or, for "", the newest unless any is there.
func (r *Repo) Install(ctx context.Context, name, version string, options Options) (Outcome, error) {
	return r.inTurn(ctx, func(before survey) (_ Outcome, err error) {
		if len(before.productsOf(name, version)) > 0 && !options.Reinstall && !options.DownloadOnly {
			return Outcome{}, nil
		}
		if before.catalog, err = r.Knowing(ctx, name, version); err != nil {
			return Outcome{}, err
		}
		by, err := before.catalog.find(name, version)
		if err != nil && options.Reinstall && len(before.productsOf(name, version)) > 0 && slices.Contains(before.catalog.Versions(name), Latest) {
			by, err = before.catalog.find(name, Latest)
		}
		if err != nil {
			return Outcome{}, err
		}
		outcome, err := r.install(ctx, attempt{name: name, definition: by, before: before}, options)
		if err != nil {
			err = fmt.Errorf("cannot install %s %s: %w", name, by.version, err)
		}
		return outcome, err
	})
}

func (d definition) refuseScheduler() error {
	if d.UseScheduler {
		return fmt.Errorf(`its definition has "use_scheduler", which %w`, bind.ErrUnsupported)
	}
	return nil
}

func (r *Repo) install(ctx context.Context, try attempt, options Options) (Outcome, error) {
	by := try.definition
	if err := by.refuseScheduler(); err != nil {
		return Outcome{}, err
	} else if by.Installer == "" {
		return Outcome{}, errors.New(`its definition has no "installer"`)
	}
	file, err := r.obtainInstaller(ctx, by, options)
	if err != nil || options.DownloadOnly {
		return Outcome{}, err
	}
	made := record{Package: try.name, Version: by.version}
	if by.version == Latest {
		// An installer that is a program on the PATH has no digest, and so is never known to be current.
		sum, _ := fetch.SumFile(file, "sha256")
		made.Digest = sum.Digest
	}
	allUsers := ""
	if value.Truthy(by.Msiexec) {
		// If the file is no package, msiexec says so.
		try.msi, _ = r.machine.inspectMSI(file)
		if by.AllUsers {
			allUsers = "ALLUSERS=1"
		}
	}
	if at := slices.IndexFunc(try.before.products, try.isDone); at >= 0 && !options.Reinstall && !try.before.products[at].hidden {
		return r.accept(try.before, by, made, try.before.products[at], "already installed")
	}
	// The download may have taken long enough for other software to come and go.
	if try.before.products, err = r.machine.products(); err != nil {
		return Outcome{}, err
	}
	output, err := r.execute(ctx, newInvocation(by.Msiexec, "/I", file, allUsers, by.InstallFlags, options.ExtraFlags).beside(file))
	if err != nil {
		return Outcome{}, err
	}
	status, err := r.conclude(output, options)
	if err != nil {
		return Outcome{}, fmt.Errorf("the installer %w", err)
	}
	after, found, err := r.awaitProduct(ctx, try)
	if err == nil && found.name == "" {
		err = try.nothingAppeared(output.Code, r.settings.Wait)
	}
	if err != nil {
		return Outcome{}, err
	}
	return r.accept(after, by, made, found, status)
}

func (r *Repo) awaitProduct(ctx context.Context, try attempt) (after survey, found product, err error) {
	var since time.Time
	after, err = r.await(ctx, func(now survey) bool {
		best, sure := try.identify(now.products)
		if !best.is(found) {
			found, since = best, time.Now()
		}
		return sure == certain || sure == likely && time.Since(since) >= quiet
	})
	return after, found, err
}

func (a attempt) nothingAppeared(code int, waited time.Duration) error {
	var still []string
	for _, installed := range a.before.products {
		if a.before.versionAs(a.name, installed) != "" || a.likeness(installed) > 1 {
			still = append(still, fmt.Sprintf("%q %s", installed.name, installed.version))
		}
	}
	message := fmt.Sprintf("the installer exited with %d, but no product appeared in the registry within %s", code, waited)
	if len(still) > 0 {
		message += "; it has, as before, " + strings.Join(still, ", ")
	}
	return errors.New(message)
}

// accept remembers a product as a package's own.
func (r *Repo) accept(now survey, by definition, made record, found product, status string) (Outcome, error) {
	made.ID, made.RegisteredName, made.RegisteredVersion = found.id, found.name, found.version
	outcome := Outcome{Status: status}
	if found.name != by.FullName {
		outcome.Name = found.name
	}
	if by.version != Latest && found.version != noVersion && Compare(found.version, by.version) != 0 {
		outcome.Version = found.version
	}
	return outcome, r.remember(now, made.Package, made)
}
