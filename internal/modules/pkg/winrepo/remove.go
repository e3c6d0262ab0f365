package winrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"brine/internal/lang/value"
)

// Remove takes away every product that is a version of a package.
func (r *Repo) Remove(ctx context.Context, name, version string, options Options) (Outcome, error) {
	return r.inTurn(ctx, func(before survey) (outcome Outcome, err error) {
		if before.catalog, err = r.Knowing(ctx, name, ""); err != nil {
			return outcome, err
		}
		targets, now := before.productsOf(name, version), before
		if len(targets) == 0 && len(before.catalog.Versions(name)) == 0 {
			return outcome, before.catalog.unknown(name)
		}
		for _, installed := range targets {
			// One uninstaller may take several with it.
			if !slices.ContainsFunc(now.products, installed.is) {
				continue
			}
			by, status := before.removerOf(name, installed), ""
			if now, status, err = r.remove(ctx, by, installed, options); err != nil {
				return outcome, fmt.Errorf("cannot remove %s %s: %w", name, version, err)
			}
			outcome.Status = cmp.Or(status, outcome.Status)
			if installed.name != by.FullName {
				outcome.Name = installed.name
			}
		}
		return outcome, r.remember(now, name)
	})
}

// removerOf returns the definition of a product's version, or else of the one that it was installed as,
// or else of the newest. A package whose definitions are gone has an empty one.
func (s survey) removerOf(name string, installed product) definition {
	versions := []string{s.versionAs(name, installed)}
	for _, known := range s.records {
		if known.Package == name && known.mayHaveBecome(installed) {
			versions = append(versions, known.Version)
		}
	}
	for _, version := range append(versions, "") {
		if found, err := s.catalog.find(name, version); err == nil {
			return found
		}
	}
	return definition{}
}

func (r *Repo) remove(ctx context.Context, by definition, installed product, options Options) (after survey, status string, err error) {
	run, err := r.uninstaller(ctx, by, installed, options)
	if err != nil {
		return after, "", err
	}
	output, err := r.execute(ctx, run)
	if err != nil {
		return after, "", err
	}
	if output.Code != codeNotInstalled && output.Code != codeUninstalled {
		if status, err = r.conclude(output, options); err != nil {
			return after, "", fmt.Errorf("the uninstaller %w", err)
		}
	}
	gone := func(now survey) bool { return !slices.ContainsFunc(now.products, installed.is) }
	if after, err = r.await(ctx, gone); err == nil && !gone(after) {
		err = fmt.Errorf("the uninstaller exited with %d, but %q is still in the registry after %s", output.Code, installed.name, r.settings.Wait)
	}
	return after, status, err
}

// uninstaller removes an MSI by the code that is registered, which needs no download and suits whatever version it has become.
func (r *Repo) uninstaller(ctx context.Context, by definition, installed product, options Options) (invocation, error) {
	if err := by.refuseScheduler(); err != nil {
		return invocation{}, err
	}
	address, hash := by.Uninstaller, value.Value(nil)
	if address == "" && by.UninstallFlags != "" {
		address = by.Installer
	}
	if address == by.Installer {
		hash = by.SourceHash
	}
	if installed.isMSI && (value.Truthy(by.Msiexec) || address == "" || isProductCode(address)) {
		address = installed.id
	}
	switch {
	case address == "":
		return invocation{}, errors.New(`no "uninstaller" is defined`)
	case isProductCode(address):
		if !value.Truthy(by.Msiexec) {
			by.Msiexec = true
		}
		// Without flags, msiexec would ask a question that nobody can see.
		return newInvocation(by.Msiexec, "/X", address, cmp.Or(by.UninstallFlags, "/qn /norestart"), options.ExtraFlags), nil
	}
	file, err := r.obtain(ctx, by, address, hash, options)
	return newInvocation(by.Msiexec, "/X", file, by.UninstallFlags, options.ExtraFlags), err
}
