package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"brine/internal/agentless/remote"
	"brine/internal/config"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
)

func tool(ctx context.Context, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, args[0], args[1:]...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(string(exit.Stderr)))
	}
	if err != nil {
		err = fmt.Errorf("%s %s: %w", args[0], args[1], err)
	}
	return strings.TrimSpace(string(output)), err
}

// expand turns a name of the inventory that starts with "@" into hosts, each as a name, its data and its groups.
func expand(ctx context.Context, params *value.Dict) (value.Value, error) {
	name := value.Str(params.At("name"))
	switch connector, rest, _ := strings.Cut(name, "/"); connector {
	case "@vagrant":
		return vagrantHosts(ctx, rest)
	case "@ssh":
		return value.NewList(value.NewList(name, value.DictOf("ssh_hostname", rest), value.NewList())), nil
	case "@local", "@docker", "@chroot":
		if (rest == "") != (connector == "@local") {
			return nil, fmt.Errorf("%q is not a host: write @local, @docker/IMAGE, @docker/CONTAINER or @chroot/FOLDER", name)
		}
		return value.NewList(value.NewList(name, &value.Dict{}, value.NewList(connector))), nil
	default:
		return nil, fmt.Errorf("the connector %s %w, which has @ssh, @local, @vagrant, @docker and @chroot", connector, bind.ErrUnsupported)
	}
}

func vagrantHosts(ctx context.Context, only string) (value.Value, error) {
	status, err := tool(ctx, "vagrant", "status", "--machine-readable")
	_, extras, extrasErr := config.ReadDict("@vagrant.json")
	if err = cmp.Or(err, extrasErr); err != nil {
		return nil, err
	}
	hosts := value.NewList()
	for line := range strings.Lines(status) {
		row := strings.Split(strings.TrimSpace(line), ",")
		if len(row) != 4 || row[2] != "state" || row[3] != "running" || only != "" && row[1] != only {
			continue
		}
		settings, err := tool(ctx, "vagrant", "ssh-config", row[1])
		if err != nil {
			return nil, err
		}
		data := vagrantData(settings)
		more, _ := value.Traverse(extras, "data\x00"+row[1], "\x00")
		if more, ok := more.(*value.Dict); ok {
			data.Update(more)
		}
		groups, _ := value.Traverse(extras, "groups\x00"+row[1], "\x00")
		hosts.Append(value.NewList("@vagrant/"+row[1], data, value.NewList(append(slices.Clone(value.OneOrMany(groups)), "@vagrant")...)))
	}
	if len(hosts.Items) == 0 {
		return nil, errors.New(strings.TrimSpace("Vagrant has no running machine " + only))
	}
	return hosts, nil
}

func vagrantData(sshConfig string) *value.Dict {
	keys := map[string]string{"HostName": "ssh_hostname", "Port": "ssh_port", "User": "ssh_user", "IdentityFile": "ssh_key",
		"StrictHostKeyChecking": "ssh_strict_host_key_checking", "UserKnownHostsFile": "ssh_known_hosts_file"}
	data := &value.Dict{}
	for line := range strings.Lines(sshConfig) {
		if name, setting, _ := strings.Cut(strings.TrimSpace(line), " "); keys[name] != "" && !data.Has(keys[name]) {
			data.Set(keys[name], strings.Trim(setting, `" `))
		}
	}
	return data
}

func (h *host) transport(ctx context.Context) (remote.Transport, error) {
	switch connector, rest, _ := strings.Cut(h.Name, "/"); connector {
	case "@local":
		return remote.Local{}, nil
	case "@chroot":
		folder := "/" + strings.TrimPrefix(rest, "/")
		_, err := os.Stat(folder)
		return remote.Local{Prefix: []string{"chroot", folder}}, err
	case "@docker":
		if h.container == "" {
			if err := h.startContainer(ctx, rest); err != nil {
				return nil, err
			}
		}
		return remote.Local{Prefix: []string{"docker", "exec", "-i", h.container}}, nil
	}
	return h.deploy.dialer.Dial(ctx, h.address())
}

// startContainer uses the container of that name, or else makes one of that image, which becomes a new image if the deploy succeeds.
func (h *host) startContainer(ctx context.Context, name string) (err error) {
	if running, err := tool(ctx, "docker", "container", "inspect", "--format", "{{.State.Running}}", "--", name); err == nil {
		if running != "true" {
			_, err = tool(ctx, "docker", "container", "start", "--", name)
		}
		h.container = name
		return err
	}
	if h.container, err = tool(ctx, "docker", "run", "--detach", "--", name, "tail", "-f", "/dev/null"); err != nil {
		return err
	}
	h.release = func(succeeded bool) (err error) {
		ctx := context.WithoutCancel(ctx)
		if succeeded {
			var image string
			_, _ = tool(ctx, "docker", "exec", h.container, "sh", "-c", "rm -rf /var/tmp/.brine-*") // Only to keep the image small.
			if image, err = tool(ctx, "docker", "commit", h.container); err == nil {
				h.deploy.say("[%s] The new image is %s", h.Name, image)
			}
		}
		_, removeErr := tool(ctx, "docker", "rm", "--force", h.container)
		return errors.Join(err, removeErr)
	}
	return nil
}
