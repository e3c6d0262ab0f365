package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"brine/internal/call"
	"brine/internal/config"
	"brine/internal/fleet/operator"
	"brine/internal/lang/value"
	"brine/internal/ui/api"
)

const apiCommandName = "api"

func (a *App) apiCommand() *cobra.Command {
	command := a.daemonCommand(config.Master, "Serve the REST API and the web page (salt-api)", serveAPI)
	command.Use = apiCommandName + " [options]"
	return command
}

// apiSettings keeps the API, which reads the master's settings, out of the master's log and pid file.
func apiSettings(settings *config.Config) *config.Config {
	return settings.With(value.DictOf("log_file", settings.Text("api_logfile"), "pidfile", settings.Text("api_pidfile")))
}

func serveAPI(ctx context.Context, machine *call.Machine, started func() error) error {
	return withAPI(ctx, machine, func(string) error { return started() })
}

// withAPI serves until ctx ends. It calls listening once the port is open.
func withAPI(ctx context.Context, machine *call.Machine, listening func(address string) error) error {
	master := &operator.Client{Sockets: []string{operator.SocketPath(machine.Config)}, Patience: 2 * time.Second, Log: machine.Log}
	server, err := api.New(machine.Config, master, machine.Log)
	if err != nil {
		return err
	}
	listener, err := server.Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	machine.Log.Info("the API is listening", "address", listener.Addr())
	if err := listening(listener.Addr().String()); err != nil {
		return err
	}
	return server.Serve(ctx, listener)
}

// devAPISettings open the API on this machine, to one user with a new password.
func devAPISettings() *value.Dict {
	return value.DictOf("rest_cherrypy", value.DictOf("host", "127.0.0.1", "port", 0, "disable_ssl", true), "sharedsecret", rand.Text(),
		"netapi_enable_clients", value.NewList("local", "local_async", "runner", "wheel"),
		"external_auth", value.DictOf("sharedsecret", value.DictOf("dev", value.NewList(".*", "@runner", "@wheel"))))
}

func (c *console) serveDevPage(ctx context.Context) error {
	return withAPI(ctx, c.machine, func(address string) error {
		_, err := fmt.Fprintf(
			c.notes,
			"\nThe web page is at http://%s/ui/\nLog in as dev, with the password %s\n",
			address,
			c.machine.Config.Text("sharedsecret"),
		)
		return err
	})
}
