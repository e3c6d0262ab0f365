// Package manager drives the system's package manager: apt, dnf or yum, zypper, apk, pacman, or on Windows the winrepo.
package manager

import (
	"context"
	"fmt"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/cmd"
)

// Manager is what every package manager can do. The interfaces after it are for what only some can.
type Manager interface {
	// Installed reads the package database, unless the job knows it already. The result must not be changed.
	Installed(ctx context.Context) (*Inventory, error)
	// Compare orders two versions.
	Compare(a, b string) int
	// Refresh fetches the repositories' lists, and returns what pkg.refresh_db shows.
	Refresh(ctx context.Context, options Options) (value.Value, error)
	// Offers returns what can be installed under each of the names that the lists know.
	Offers(ctx context.Context, names []string, options Options) (map[string]Offer, error)
	// Install installs all the targets, or none.
	Install(ctx context.Context, targets []Target, options Options) error
	Remove(ctx context.Context, targets []Target, purge bool, options Options) error
	// Upgrades returns the version that Upgrade would bring of each package.
	Upgrades(ctx context.Context, options Options) (map[string]string, error)
	// Upgrade upgrades every package.
	Upgrade(ctx context.Context, options Options) error
	// Files lists the paths of an installed package.
	Files(ctx context.Context, name string) ([]string, error)
	// Owner names the package that a path belongs to, or returns "".
	Owner(ctx context.Context, path string) (string, error)
	// FileSuffix is how the name of a package's file must end.
	FileSuffix() string
}

// Holder can keep packages at their versions.
type Holder interface {
	Holds(ctx context.Context) ([]string, error)
	SetHold(ctx context.Context, names []string, held bool) error
}

// Inspector can read the version in a package's file.
type Inspector interface {
	FileVersion(ctx context.Context, path string) (string, error)
}

// Describer can describe an installed package, under the keys of pkg.info_installed.
type Describer interface {
	Describe(ctx context.Context, name string) (*value.Dict, error)
}

// Pruner can list the dependencies that nothing needs any more.
type Pruner interface {
	Unneeded(ctx context.Context) ([]string, error)
}

// Narrator has more to tell of a change than the versions show. A package's name may be learnt by installing it.
type Narrator interface {
	// Earlier returns the versions that there were before the change, under the names known after it. It is nil if nothing was tried.
	Earlier() (map[string][]string, error)
	// Narrate adds details to the changes, and returns them as sentences too.
	Narrate(changes *value.Dict, now *Inventory) []string
}

// Inventory is the package database.
type Inventory struct {
	// Versions holds each installed package's versions. Only rpm and Windows allow more than one.
	Versions map[string][]string
	// Providers holds the installed packages that provide each capability.
	Providers map[string][]string
	// Residue holds the versions of packages that left files behind, and Selections what is wanted
	// of each package. Both are nil unless the manager is apt.
	Residue    map[string][]string
	Selections map[string]string
	// Unfinished is the part of Residue that dpkg stopped installing or removing midway.
	Unfinished map[string][]string
	// NativeSuffixes are the endings of a name that only say that it is for this machine's architecture.
	NativeSuffixes []string
}

func newInventory() *Inventory {
	return &Inventory{Versions: make(map[string][]string, 1024), Providers: map[string][]string{}}
}

// add records an installed package. A capability may come with a version, in any manager's spelling.
func (i *Inventory) add(name, version string, capabilities []string) {
	i.Versions[name] = append(i.Versions[name], version)
	for _, capability := range capabilities {
		capability = strings.TrimSpace(capability)
		if end := strings.IndexAny(capability, " ="); end >= 0 {
			capability = capability[:end]
		}
		if capability != "" && capability != name {
			i.Providers[capability] = append(i.Providers[capability], name)
		}
	}
}

// Normalize returns the name under which the database lists a package.
func (i *Inventory) Normalize(name string) string {
	for _, suffix := range i.NativeSuffixes {
		name = strings.TrimSuffix(name, suffix)
	}
	return name
}

// Version returns a package's installed versions, with commas between, or "".
func (i *Inventory) Version(name string) string {
	return strings.Join(i.Versions[i.Normalize(name)], ",")
}

// Offer is what the repositories have of one package.
type Offer struct {
	// Candidate is the version that the manager would choose.
	Candidate string
	Versions  []string
}

// Target is one package to install or remove.
type Target struct {
	Name string
	// Version is exact, or empty for the manager's choice.
	Version string
	// File is the path of a package to install in place of one from a repository.
	File string
	// Newest says that Version is the candidate, and not a user's pin.
	Newest bool
	// Downgrade and Reinstall say how the target stands to what is installed.
	Downgrade, Reinstall bool
}

// Options are the arguments that tune a package manager. Each manager takes those that it has.
type Options struct {
	// Repo is an older name for `fromrepo`.
	Repo string `salt:"repo,keyword"`
	// InstallRecommends says whether recommended packages come too.
	InstallRecommends *bool `salt:"install_recommends,keyword"`
	// NoRecommends leaves out recommended packages.
	NoRecommends bool `salt:"no_recommends,keyword"`
	// OnlyUpgrade installs nothing new (apt).
	OnlyUpgrade bool `salt:"only_upgrade,keyword"`
	// ForceYes allows unsigned packages, and changes to held and essential ones (apt).
	ForceYes bool `salt:"force_yes,keyword"`
	// ForceConfNew takes a package's configuration files over changed ones (apt).
	ForceConfNew bool `salt:"force_conf_new,keyword"`
	// CacheValidTime skips a refresh of lists that are younger than this many seconds (apt).
	CacheValidTime int `salt:"cache_valid_time,keyword"`
	// EnableRepo turns on repositories for this call (dnf, yum).
	EnableRepo bind.CommaList `salt:"enablerepo,keyword"`
	// DisableRepo turns off repositories for this call (dnf, yum).
	DisableRepo bind.CommaList `salt:"disablerepo,keyword"`
	// DisableExcludes ignores the exclusions of `main`, `all` or a repository (dnf, yum).
	DisableExcludes string `salt:"disableexcludes,keyword"`
	// SetOpt holds settings as KEY=VALUE (dnf, yum).
	SetOpt bind.CommaList `salt:"setopt,keyword"`
	// SysUpgrade says whether the whole system is upgraded too; by default it is after a refresh (pacman).
	SysUpgrade *bool `salt:"sysupgrade,keyword"`
	// ExtraInstallFlags follow a definition's `install_flags`, if one package is named (Windows).
	ExtraInstallFlags string `salt:"extra_install_flags,keyword"`
	// ExtraUninstallFlags follow its `uninstall_flags` (Windows).
	ExtraUninstallFlags string `salt:"extra_uninstall_flags,keyword"`
	// ReportReboot, unless false, lets an installer that asks for a reboot set system.get_reboot_required_witnessed (Windows).
	ReportReboot *bool `salt:"report_reboot_exit_codes,keyword"`
	// Saltenv is the environment of salt:// sources and of winrepo definitions.
	Saltenv string `salt:"saltenv,keyword"`
	// Env adds to the package manager's environment.
	Env cmd.Variables    `salt:"env,keyword"`
	_   bind.Unsupported `salt:"root branch diff_attr advisory_ids security exclude,keyword"`

	// These are set by each function, whose arguments have a position.
	FromRepo                                                 string
	SkipVerify, DownloadOnly, DistUpgrade, Refreshed, Strict bool
	// Asked marks the refresh of pkg.refresh_db itself.
	Asked, Verbose, Insecure bool
}

// recommends returns the flag for recommended packages, if the user chose.
func (o Options) recommends(with, without string) []string {
	switch {
	case o.NoRecommends || o.InstallRecommends != nil && !*o.InstallRecommends:
		return []string{without}
	case o.InstallRecommends != nil:
		return []string{with}
	}
	return nil
}

// Kind names the machine's package manager: the setting providers:pkg chooses, or else the os_family grain.
func Kind(env *call.Env) string {
	if chosen, _ := value.Traverse(env.Config.Values, "providers:pkg", value.Delimiter); chosen != nil {
		return value.Str(chosen)
	}
	switch family := env.Grain("os_family"); family {
	case "Debian":
		return "aptpkg"
	case "RedHat":
		return "yumpkg"
	case "Suse":
		return "zypperpkg"
	case "Alpine":
		return "apkpkg"
	case "Arch":
		return "pacmanpkg"
	case "Windows":
		return "win_pkg"
	default:
		return family
	}
}

// For returns the machine's package manager.
func For(env *call.Env) (Manager, error) {
	switch kind := Kind(env); kind {
	case "aptpkg":
		return apt{env}, nil
	case "yumpkg":
		return dnf{rpm{env}}, nil
	case "zypperpkg":
		return zypper{rpm{env}}, nil
	case "apkpkg":
		return apk{env}, nil
	case "pacmanpkg":
		return pacman{env}, nil
	case "win_pkg":
		return newWindows(env)
	default:
		return nil, fmt.Errorf("managing packages on %q %w", kind, bind.ErrUnsupported)
	}
}
