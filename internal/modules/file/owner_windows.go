package file

import (
	"cmp"
	"context"
	"errors"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/host/winacl"
	"brine/internal/lang/value"
)

// Resolve looks up the owner. Windows has no groups of files, and no modes.
func (o Owner) Resolve(_ context.Context, env *call.Env, mode *safefile.Mode) Perms {
	if value.Truthy(o.Group) {
		env.Log.Warn("the group of a file is ignored on Windows; use win_perms", "group", value.Str(o.Group))
	}
	perms := Perms{Owner: Owner{User: o.User}, Meta: safefile.Meta{Mode: mode}}
	perms.ownBy(o.User)
	return perms
}

func (p *Perms) ownBy(name value.Value) {
	if value.Truthy(name) {
		owner, err := winacl.Lookup(value.Str(name))
		p.User, p.Access, p.Unknown = name, &winacl.Wanted{Owner: &owner}, err
	}
}

// addTo lays the arguments over perms.
func (w *WindowsOnly) addTo(perms *Perms) error {
	grants, grantErr := winacl.ParseRules(w.WinPerms, false)
	denials, denyErr := winacl.ParseRules(w.WinDenyPerms, true)
	if err := errors.Join(grantErr, denyErr); err != nil {
		return err
	}
	perms.ownBy(w.WinOwner)
	wanted := winacl.Wanted{Rules: append(denials, grants...), Reset: value.Truthy(w.WinPermsReset)}
	if w.WinInheritance != nil {
		wanted.Inherits = new(value.Truthy(w.WinInheritance))
	}
	for i, rule := range wanted.Rules {
		account, err := winacl.Lookup(rule.Name)
		wanted.Rules[i].Account, perms.Unknown = account, errors.Join(perms.Unknown, err)
	}
	if perms.Access != nil {
		wanted.Owner = perms.Access.Owner
	}
	if wanted.Rules != nil || wanted.Reset || wanted.Inherits != nil {
		perms.Access = &wanted
	}
	return nil
}

// withDefaults leaves the choice of a new file's owner to Windows.
func (o Owner) withDefaults(context.Context, *call.Env) Owner { return o }

func (o Owner) pair() string {
	return value.Str(cmp.Or(o.User, "its maker"))
}

// ownerOf gives the owner's name as the group too, as Salt does.
func ownerOf(_ context.Context, _ *call.Env, info safefile.Info) Owner {
	owner, _ := info.Owner()
	return Owner{owner.Name, owner.Name}
}

func idsOf(info safefile.Info) Owner {
	owner, _ := info.Owner()
	return Owner{owner.SID, owner.SID}
}
