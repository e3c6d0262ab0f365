package test

import (
	"context"
	"slices"
	"strings"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/value"
	"brine/internal/modules/pkg/manager"
)

// Provider returns the name that Salt has for what provides a module here, such as `aptpkg` for `pkg`, or "" if there is no such module.
// Only `pkg`, `service`, `user`, `group`, `shadow`, `sysctl` and `cmd` have another name than their own.
type Provider struct {
	// Module is the module.
	Module string `salt:"module,required"`
}

// Run implements call.Function.
func (a Provider) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	catalog, err := env.Catalog(ctx, false)
	if !slices.ContainsFunc(catalog.Names(), func(name string) bool { return strings.HasPrefix(name, a.Module+".") }) {
		return "", err
	}
	family := env.Grain("os_family")
	names := map[string]string{"cmd": "cmdmod", "pkg": manager.Kind(env)}
	switch {
	case family == "Windows":
		names["service"] = "win_service"
	case safefile.Stat("/run/systemd/system").Exists():
		names["service"] = "systemd_service"
	default:
		names["service"] = map[string]string{"Debian": "debian_service", "RedHat": "rh_service", "Alpine": "gentoo_service", "Gentoo": "gentoo_service"}[family]
	}
	if env.Grain("kernel") == "Linux" {
		names["user"] = "useradd"
		names["group"] = "groupadd"
		names["shadow"] = "linux_shadow"
		names["sysctl"] = "linux_sysctl"
	}
	if name := names[a.Module]; name != "" {
		return name, nil
	}
	return a.Module, nil
}
