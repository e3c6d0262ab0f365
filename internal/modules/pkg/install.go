package pkg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"brine/internal/host/safefile"
	"brine/internal/lang/glob"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
	"brine/internal/modules/pkg/manager"
)

// InstallTuning is the keyword arguments of everything that installs.
type InstallTuning struct {
	// VerifySSL checks the certificate of an https:// source.
	VerifySSL bool `salt:"verify_ssl,keyword" default:"true"`
	// ResolveCapabilities takes an installed package that provides a name for the package of that name.
	ResolveCapabilities bool `salt:"resolve_capabilities,keyword"`
	Tuning
}

// installer is the work that pkg.installed, pkg.latest and pkg.install share.
type installer struct {
	*system
	InstallTuning
	reinstall, allowUpdates, updateHolds bool
	// debconf is the address of answers to load first.
	debconf string
	refresh *bool
}

// begin returns the wishes of the arguments, and readies the manager's options for them.
func (i installer) begin(name, version string, pkgs, sources List) ([]wish, error) {
	wishes, err := i.wishes(name, version, pkgs, sources)
	i.options.Insecure = !i.VerifySSL
	if len(wishes) > 1 && i.options.ExtraInstallFlags != "" {
		i.env.Log.Warn("extra_install_flags is ignored, since more than one package is named")
		i.options.ExtraInstallFlags = ""
	}
	return wishes, err
}

// offers returns what the repositories have, after any refresh that is due.
func (i installer) offers(ctx context.Context, wishes []wish) (map[string]manager.Offer, error) {
	if err := i.system.refresh(ctx, i.refresh); err != nil {
		return nil, err
	}
	return i.manager.Offers(ctx, namesOf(wishes), i.options)
}

func (i installer) fetch(ctx context.Context, address string) (string, error) {
	fetched, err := fetch.Source{Address: address, Saltenv: i.Saltenv, Insecure: !i.VerifySSL, UseEtag: true}.Fetch(ctx, i.env)
	return fetched.Local, err
}

// met reports whether a wish needs nothing installed. offer matters only for the newest version, and for a capability.
func (i installer) met(ctx context.Context, wanted wish, offer manager.Offer) (bool, error) {
	have, constraint := i.inventory.Versions[wanted.name], wanted.constraint
	inspector, inspects := i.manager.(manager.Inspector)
	switch {
	case len(have) == 0:
		return i.provided(wanted) && (i.ResolveCapabilities || offer.Candidate == ""), nil
	case wanted.newest:
		return i.newer(wanted.name, offer) == "", nil
	case wanted.source != "" && inspects:
		path, err := i.fetch(ctx, wanted.source)
		if err != nil {
			return false, err
		}
		version, err := inspector.FileVersion(ctx, path)
		return slices.Contains(have, version), err
	case i.allowUpdates && constraint.Pinned() != "":
		constraint = manager.Constraint{{Operator: ">=", Version: constraint.Pinned()}}
	}
	return len(i.matching(have, constraint)) > 0, nil
}

// provided reports whether a wish may be for a virtual package that is there already.
func (i installer) provided(wanted wish) bool {
	return wanted.source == "" && wanted.constraint == nil && len(i.inventory.Versions[wanted.name]) == 0 &&
		len(i.inventory.Providers[wanted.name]) > 0
}

// unmet returns the wishes that need something installed. It asks the repositories only if it has to.
func (i installer) unmet(ctx context.Context, wishes []wish) (unmet []wish, offers map[string]manager.Offer, err error) {
	if slices.ContainsFunc(wishes, func(wanted wish) bool { return wanted.newest || i.provided(wanted) && !i.ResolveCapabilities }) {
		if offers, err = i.offers(ctx, wishes); err != nil {
			return nil, nil, err
		}
	}
	for _, wanted := range wishes {
		met, err := i.met(ctx, wanted, offers[wanted.name])
		if err != nil {
			return nil, nil, err
		}
		if !met || i.reinstall {
			unmet = append(unmet, wanted)
		}
	}
	return unmet, offers, nil
}

// choose returns the offered version that suits a wish, or "".
func (i installer) choose(wanted wish, offer manager.Offer) string {
	if wanted.constraint == nil {
		return offer.Candidate
	}
	if suitable := i.matching(offer.Versions, wanted.constraint); len(suitable) > 0 {
		return slices.MaxFunc(suitable, i.manager.Compare)
	}
	return ""
}

// target turns a wish into what the manager is told. A file that lacks the right name is copied below scratch.
func (i installer) target(ctx context.Context, wanted wish, offer manager.Offer, scratch string) (target manager.Target, err error) {
	target = manager.Target{Name: wanted.name, Newest: wanted.newest}
	switch {
	case wanted.source != "":
		if target.File, err = i.stage(ctx, wanted.source, scratch); err != nil {
			return target, err
		}
		if inspector, ok := i.manager.(manager.Inspector); ok {
			target.Version, err = inspector.FileVersion(ctx, target.File)
		}
	case wanted.newest || wanted.constraint != nil:
		target.Version = i.choose(wanted, offer)
		if target.Version == "" && wanted.constraint != nil {
			// The manager may know the name as a capability; if not, it says so.
			if target.Version = wanted.constraint.Pinned(); target.Version == "" || glob.IsPattern(target.Version) {
				err = fmt.Errorf("no version of %s matches; there are: [%s]", wanted.name, strings.Join(offer.Versions, ", "))
			}
		}
	}
	if have := i.inventory.Versions[wanted.name]; len(have) > 0 {
		target.Reinstall = i.reinstall && (target.Version == "" || slices.Contains(have, target.Version))
		target.Downgrade = target.Version != "" && i.manager.Compare(target.Version, have[len(have)-1]) < 0
	}
	return target, err
}

func (i installer) stage(ctx context.Context, address, scratch string) (string, error) {
	path, err := i.fetch(ctx, address)
	if err != nil || strings.HasSuffix(path, i.manager.FileSuffix()) {
		return path, err
	}
	content, err := safefile.Open(path)
	if err != nil {
		return "", err
	}
	defer content.Close()
	path = scratch + i.manager.FileSuffix()
	return path, safefile.Replace(path, content, safefile.Meta{})
}

// install installs the wishes in one transaction, and returns the changes.
func (i installer) install(ctx context.Context, wishes []wish) (*value.Dict, error) {
	var offers map[string]manager.Offer
	err := i.system.refresh(ctx, i.refresh)
	if err == nil && slices.ContainsFunc(wishes, func(wanted wish) bool { return wanted.newest || wanted.constraint != nil }) {
		offers, err = i.offers(ctx, wishes)
	}
	if err == nil && i.debconf != "" {
		_, err = i.env.Call(ctx, "debconf.set_file", []value.Value{i.debconf}, nil)
	}
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "brine-pkg-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	targets := make([]manager.Target, len(wishes))
	for n, wanted := range wishes {
		if targets[n], err = i.target(ctx, wanted, offers[wanted.name], filepath.Join(scratch, strconv.Itoa(n))); err != nil {
			return nil, err
		}
	}
	changes, err := i.change(ctx, func() error {
		return i.despiteHolds(ctx, namesOf(wishes), func() error { return i.manager.Install(ctx, targets, i.options) })
	})
	for _, target := range targets {
		if version := i.inventory.Version(target.Name); err == nil && target.Reinstall && !changes.Has(target.Name) {
			changes.Set(target.Name, transition(version, version))
		}
	}
	return changes, err
}

// despiteHolds lifts the holds on the named packages while it acts. With apt it always does; otherwise only with update_holds.
func (i installer) despiteHolds(ctx context.Context, names []string, act func() error) error {
	holder, holds := i.manager.(manager.Holder)
	if !holds || !i.updateHolds && i.inventory.Selections == nil {
		return act()
	}
	held, err := holder.Holds(ctx)
	if err != nil {
		return err
	}
	held = slices.DeleteFunc(held, func(name string) bool { return !slices.Contains(names, name) })
	if len(held) == 0 {
		return act()
	}
	if err := holder.SetHold(ctx, held, false); err != nil {
		return err
	}
	err = act()
	return errors.Join(err, holder.SetHold(context.WithoutCancel(ctx), held, true))
}

// fulfil is install for a state: it also checks that the wishes are then met.
func (i installer) fulfil(ctx context.Context, wishes []wish) (*value.Dict, error) {
	changes, err := i.install(ctx, wishes)
	if err != nil {
		return changes, err
	}
	i.reinstall = false
	failed, _, err := i.unmet(ctx, wishes)
	if len(failed) > 0 {
		err = fmt.Errorf("these packages failed to install or update: %s", listed(failed))
	}
	return changes, err
}
