// Package docker manages containers, images, networks and volumes through the Docker Engine's API.
// It pulls, builds and loads images with the docker program, which holds the registries' credentials.
package docker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"

	"brine/internal/call"
	"brine/internal/host/process"
	"brine/internal/lang/bind"
	"brine/internal/modules/config"
)

// Register adds the docker modules.
func Register(r *call.Registry) {
	call.AddState[ContainerRunning](r, "docker_container.running")
	call.AddState[ContainerRun](r, "docker_container.run")
	call.AddState[ContainerStopped](r, "docker_container.stopped")
	call.AddState[ContainerAbsent](r, "docker_container.absent")
	call.AddState[ImagePresent](r, "docker_image.present")
	call.AddState[ImageAbsent](r, "docker_image.absent")
	call.AddState[NetworkPresent](r, "docker_network.present")
	call.AddState[NetworkAbsent](r, "docker_network.absent")
	call.AddState[VolumePresent](r, "docker_volume.present")
	call.AddState[VolumeAbsent](r, "docker_volume.absent")
	call.AddQuery[Inspect](r, "docker.inspect_container", "docker.inspect_image", "docker.inspect_network", "docker.inspect_volume")
	call.AddQuery[Exists](r, "docker.exists")
	call.AddQuery[State](r, "docker.state")
	call.AddFunction[Control](r, "docker.start", "docker.stop", "docker.restart")
}

// engine is one Docker daemon.
type engine struct {
	env     *call.Env
	address string
	client  *http.Client
}

// connect finds the daemon by the setting docker.url, by DOCKER_HOST, or at its usual socket.
func connect(ctx context.Context, env *call.Env) (engine, error) {
	var address string
	if err := config.Fill(ctx, env, "docker.url", &address); err != nil {
		return engine{}, err
	}
	fromEnviron, _ := env.Environ.Lookup("DOCKER_HOST")
	address = cmp.Or(address, fromEnviron, "unix:///var/run/docker.sock")
	socket, isLocal := strings.CutPrefix(address, "unix://")
	if !isLocal {
		return engine{}, fmt.Errorf("a Docker daemon that is not at a unix:// address %w", bind.ErrUnsupported)
	}
	socket = "/" + strings.TrimLeft(socket, "/")
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
	return engine{env, "unix://" + socket, &http.Client{Transport: transport}}, nil
}

var errNotFound = errors.New("not found")

// path joins a kind of object, the name of one and what to do with it.
func path(kind, name, action string) string {
	return strings.TrimSuffix("/"+kind+"s/"+url.PathEscape(name)+"/"+action, "/")
}

// send makes a request. body and reply may be nil.
func (e engine) send(ctx context.Context, method, path string, body, reply any) error {
	var content []byte
	if body != nil {
		var err error
		if content, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://docker"+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := e.client.Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach Docker: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	content, err = io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusBadRequest {
		var fault struct{ Message string }
		_ = json.Unmarshal(content, &fault)
		err = errors.New(cmp.Or(fault.Message, response.Status))
		if response.StatusCode == http.StatusNotFound {
			err = fmt.Errorf("%w: %w", errNotFound, err)
		}
	}
	if err != nil || reply == nil {
		return err
	}
	return json.Unmarshal(content, reply)
}

func (e engine) post(ctx context.Context, path string, body any) error {
	return e.send(ctx, http.MethodPost, path, body, nil)
}

func (e engine) remove(ctx context.Context, path string) error {
	return e.send(ctx, http.MethodDelete, path, nil, nil)
}

// inspect describes an object, or returns nil if there is none.
func inspect[T any](ctx context.Context, e engine, kind, name string) (*T, error) {
	if name == "" {
		return nil, fmt.Errorf("a %s needs a name", kind)
	}
	found, action := new(T), ""
	if kind == "container" || kind == "image" {
		action = "json"
	}
	err := e.send(ctx, http.MethodGet, path(kind, name, action), nil, found)
	if errors.Is(err, errNotFound) {
		return nil, nil
	}
	return found, err
}

// look connects and inspects.
func look[T any](ctx context.Context, env *call.Env, kind, name string) (engine, *T, error) {
	daemon, err := connect(ctx, env)
	if err != nil {
		return daemon, nil, err
	}
	found, err := inspect[T](ctx, daemon, kind, name)
	return daemon, found, err
}

// cannotLook allows for a daemon that an earlier state is to install.
func cannotLook(err error) (call.Plan, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return call.Blocked(err)
	}
	return call.Plan{}, err
}

// program runs the docker program against this daemon.
func (e engine) program(ctx context.Context, command process.Command) (string, error) {
	command.Args = append([]string{"docker", "--host", e.address}, command.Args...)
	output, err := e.env.Succeed(ctx, command)
	return output.Stdout, err
}
