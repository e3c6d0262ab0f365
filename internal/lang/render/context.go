package render

import (
	"cmp"
	"path"
	"strings"

	"brine/internal/lang/jinja"
	"brine/internal/lang/value"
)

// Global computes one variable of Salt's context, when a template reads it.
func (j *job) Global(name string, imported *jinja.Source) (value.Value, bool) {
	if strings.HasPrefix(name, "tpl") || (strings.HasPrefix(name, "sls") && name != "sls") {
		if found, ok := j.place(name, imported); ok {
			return found, true
		}
	}
	if found, ok := j.input.Variables.Get(name); ok {
		return found, true
	}
	switch name {
	case "salt":
		if j.salt == nil {
			j.salt = newFunctions(j)
		}
		return j.salt, true
	case "grains":
		return j.hostVariable(name, &j.grains), true
	case "pillar":
		return j.hostVariable(name, &j.pillar), true
	case "opts":
		return j.hostVariable(name, &j.opts), true
	case "saltenv":
		return j.input.Saltenv, true
	case "sls":
		return j.sls()
	case "proxy":
		return value.NewDict(0), j.isPipe
	}
	return nil, false
}

// GlobalNames lists Salt's context.
func (j *job) GlobalNames() []string {
	const own = "salt grains pillar opts saltenv sls slspath slsdotpath slscolonpath sls_path tpldir tpldot tplfile tplpath"
	var names []string
	for name := range strings.FieldsSeq(own) {
		if _, hasSLS := j.sls(); hasSLS || !strings.HasPrefix(name, "sls") && !strings.HasPrefix(name, "tpl") {
			names = append(names, name)
		}
	}
	return append(names, j.input.Variables.Names()...)
}

// sls returns the variable `sls`, which a managed file's template has only if it is passed one.
func (j *job) sls() (string, bool) {
	if given, ok := j.input.Variables.At("sls").(string); ok {
		return given, true
	}
	return j.input.SLS, j.isPipe || j.input.SLS != ""
}

// templateFile is `tplfile`. Salt knows the folder only of a file that it renders as an SLS.
func (j *job) templateFile() string {
	file := cmp.Or(j.input.Path, j.input.File.Name)
	if j.input.SLS == "" {
		return path.Base(file)
	}
	return file
}

// place returns the variables that say where a template is.
func (j *job) place(name string, imported *jinja.Source) (string, bool) {
	if imported != nil {
		switch name {
		case "tplfile":
			return imported.Name, true
		case "tpldir":
			return imported.Folder, true
		case "tpldot":
			return joinFolder(imported.Folder, "."), true
		}
	}
	sls, hasSLS := j.sls()
	if !hasSLS || (!j.isPipe && strings.HasPrefix(name, "tpl")) {
		return "", false
	}
	folder := strings.ReplaceAll(sls, ".", "/")
	if j.isPipe {
		folder = path.Dir(j.templateFile())
	}
	switch name {
	case "tplpath":
		return j.input.File.Name, true
	case "tplfile":
		return j.templateFile(), true
	case "tpldir":
		return folder, true
	case "slspath":
		return joinFolder(folder, "/"), true
	case "tpldot", "slsdotpath":
		return joinFolder(folder, "."), true
	case "slscolonpath":
		return joinFolder(folder, ":"), true
	case "sls_path":
		return joinFolder(folder, "_"), true
	}
	return "", false
}

func joinFolder(folder, separator string) string {
	if folder == "." {
		return ""
	}
	return strings.ReplaceAll(folder, "/", separator)
}
