package postgres

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"brine/internal/call"
	"brine/internal/lang/value"
)

// Cluster is one of the servers that Debian's postgresql-common manages.
type Cluster struct {
	// Version is PostgreSQL's major version.
	Version string `salt:"version,required"`
	// Name is the cluster.
	Name string `salt:"name,required"`
}

func (c Cluster) id() string { return c.Version + "/" + c.Name }

// find returns the cluster's port, which is empty if there is no such cluster, and its data folder.
func (c Cluster) find(ctx context.Context, env *call.Env) (port, folder string, err error) {
	if err := call.Operands(c.Version, c.Name); err != nil {
		return "", "", err
	}
	text, err := env.Tool(ctx, "pg_lsclusters", "--no-header")
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 6 && fields[0] == c.Version && fields[1] == c.Name {
			return fields[2], fields[5], err
		}
	}
	return "", "", err
}

// ClusterPresent ensures that a cluster exists. It does not start it, or change one that exists.
type ClusterPresent struct {
	Cluster
	// Port is its port.
	Port string `salt:"port"`
	// Encoding is its default encoding.
	Encoding string `salt:"encoding"`
	// Locale is its default locale.
	Locale string `salt:"locale"`
	// DataDir is its data folder.
	DataDir string `salt:"datadir"`
	// AllowGroupAccess lets the owner's group read that folder.
	AllowGroupAccess bool `salt:"allow_group_access"`
	// DataChecksums turns on checksums of pages.
	DataChecksums bool `salt:"data_checksums"`
	// WALSegmentSize is in megabytes.
	WALSegmentSize string `salt:"wal_segsize"`
}

func (a ClusterPresent) command() []string {
	args := []string{"pg_createcluster"}
	add := func(option, text string) {
		if text != "" {
			args = append(args, option+"="+text)
		}
	}
	add("--port", a.Port)
	add("--encoding", a.Encoding)
	add("--locale", a.Locale)
	add("--datadir", a.DataDir)
	args = append(args, a.Version, a.Name, "--")
	add("--wal-segsize", a.WALSegmentSize)
	if a.AllowGroupAccess {
		args = append(args, "--allow-group-access")
	}
	if a.DataChecksums {
		args = append(args, "--data-checksums")
	}
	return args
}

// Plan implements call.State.
func (a ClusterPresent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	switch port, folder, err := a.find(ctx, env); {
	case err != nil:
		return call.CannotLook(err)
	case port == "":
		return call.Pending(
			"Cluster "+a.id()+" is set to be created",
			"The cluster "+a.id()+" has been created",
			value.DictOf(a.id(), "Present"),
			env.Tools(a.command()),
		)
	case a.Port != "" && a.Port != port || a.DataDir != "" && filepath.Clean(a.DataDir) != filepath.Clean(folder):
		return call.Plan{}, fmt.Errorf("the cluster %s has the port %s and the folder %s, which this state cannot change", a.id(), port, folder)
	}
	return call.Unchanged("Cluster " + a.id() + " is already present")
}

// ClusterAbsent ensures that a cluster does not exist. It stops it, and deletes its data.
type ClusterAbsent struct{ Cluster }

// Plan implements call.State.
func (a ClusterAbsent) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	switch port, _, err := a.find(ctx, env); {
	case err != nil:
		return call.CannotLook(err)
	case port == "":
		return call.Unchanged("Cluster " + a.id() + " is not present, so it cannot be removed")
	}
	return call.Pending("Cluster "+a.id()+" is set to be removed", "Cluster "+a.id()+" has been removed", value.DictOf(a.Name, "Absent"),
		env.Tools([]string{"pg_dropcluster", "--stop", a.Version, a.Name}))
}
