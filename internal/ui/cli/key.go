package cli

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"brine/internal/fleet/keys"
	"brine/internal/fleet/operator"
	"brine/internal/fleet/pki"
	"brine/internal/fleet/wire"
	"brine/internal/job"
	"brine/internal/lang/value"
)

// keyFlags are the options of `brine key`.
type keyFlags struct {
	operatorFlags
	// action is the name of the one option that says what to do, and pattern is its argument.
	action, pattern string
	include         map[keys.Status]*bool
	includeAll      bool
	yes, quiet      bool
	folder          string
	bits            int
}

func (a *App) keyCommand() *cobra.Command {
	options := keyFlags{include: map[keys.Status]*bool{}}
	command := &cobra.Command{
		Use:     "key [options]",
		Short:   "List, accept, reject and delete minions' keys (salt-key)",
		Example: "  brine key -f web1    # compare with `brine call --local key.finger` on web1\n  brine key -a web1",
		Args:    wordCount(0, 0, "this command takes only options; quote a glob so that the shell leaves it alone"),
		RunE:    func(command *cobra.Command, _ []string) error { return a.runKey(command.Context(), &options) },
	}
	// Here -l lists keys, so the log level has only its long name.
	shared := &cobra.Command{}
	options.add(shared)
	shared.Flags().Lookup("log-level").Shorthand = ""
	flags := command.Flags()
	flags.AddFlagSet(shared.Flags())
	command.PreRunE = shared.PreRunE
	for _, action := range []struct{ name, short, usage string }{
		{"list", "l", "list the keys of one `status`: accepted, unaccepted, rejected, denied or all"},
		{"accept", "a", "accept the keys whose ids match a `glob`"},
		{"reject", "r", "reject the keys that match a `glob`"},
		{"delete", "d", "delete the keys that match a `glob`"},
		{"print", "p", "print the keys that match a `glob`"},
		{"finger", "f", "print the fingerprints of the keys that match a `glob`"},
	} {
		choose := options.choose(action.name)
		flags.FuncP(action.name, action.short, action.usage, choose)
		flags.BoolFuncP(action.name+"-all", strings.ToUpper(action.short), action.name+" all keys", func(string) error { return choose("*") })
	}
	flags.Func("gen-keys", "write a key pair with this `name`, to seed a minion with", options.choose("gen-keys"))
	flags.StringVar(&options.folder, "gen-keys-dir", ".", "the `folder` for that pair")
	flags.IntVar(&options.bits, "keysize", 2048, "its size in `bits`")
	for word, status := range map[string]keys.Status{"accepted": keys.Accepted, "rejected": keys.Rejected, "denied": keys.Denied} {
		options.include[status] = flags.Bool("include-"+word, false, "also accept or reject keys that are "+word)
	}
	flags.BoolVar(&options.includeAll, "include-all", false, "the same as --include-accepted --include-rejected")
	flags.BoolVarP(&options.yes, "yes", "y", false, "do not ask before changing keys")
	flags.BoolVarP(&options.quiet, "quiet", "q", false, "print nothing")
	// There is no shared key to rotate, and a deleted key's grains and pillar always go with it.
	flags.String("rotate-aes-key", "", "")
	flags.Lookup("rotate-aes-key").Hidden = true
	addUnsupported(command, "auth", "user,u", "preserve-minions", "gen-signature")
	return command
}

func (f *keyFlags) choose(action string) func(string) error {
	return func(pattern string) error {
		if f.action != "" {
			return errors.New("give one action at a time")
		}
		f.action, f.pattern = action, pattern
		return nil
	}
}

func (f *keyFlags) matches(id string) bool {
	return keys.InGlobs(f.pattern, id)
}

func (a *App) runKey(ctx context.Context, options *keyFlags) error {
	if options.action == "gen-keys" {
		return pki.GeneratePair(options.folder, options.pattern, options.bits)
	}
	console, err := a.openConsole(&options.operatorFlags)
	if err != nil {
		return err
	}
	if options.quiet {
		console.to, console.notes = io.Discard, io.Discard
	}
	var all []keys.Key
	err = console.ask(ctx, func(service operator.Service) (err error) {
		all, err = service.Keys(ctx)
		return err
	})
	for _, key := range all {
		if key.Role == wire.RoleSyndic {
			fmt.Fprintf(a.Stderr, "The key of %s is a syndic's: accepted, it answers for the minions of another master.\n", key.ID)
		}
	}
	switch {
	case err != nil:
		return err
	case options.action == "" || options.action == "list":
		return console.listKeys(all, cmp.Or(options.pattern, "all"))
	case options.action == "print":
		return console.showKeys(all, options, pki.PublicPEM)
	case options.action == "finger":
		return console.showKeys(all, options, pki.Fingerprint)
	}
	return a.changeKeys(ctx, console, options, all)
}

func (c *console) printKeys(groups *value.Dict) error {
	return c.print(job.Result{Value: groups, Outputter: "key"})
}

func (c *console) listKeys(all []keys.Key, wanted string) error {
	if wanted == "all" || wanted == "*" {
		return c.printKeys(keys.ByStatus(all, keys.Statuses()...))
	}
	if status := keys.StatusNamed(wanted); status != "" {
		return c.printKeys(keys.ByStatus(slices.DeleteFunc(all, func(key keys.Key) bool { return key.Status != status }), status))
	}
	return usagef("--list takes accepted, unaccepted, rejected, denied or all, not %q", wanted)
}

func (c *console) showKeys(all []keys.Key, options *keyFlags, show func(crypto.PublicKey) string) error {
	groups := &value.Dict{}
	if options.action == "finger" && options.matches("master.pub") {
		own, err := pki.ReadPrivate(pki.MasterKeyFile(c.machine.Config))
		if err == nil {
			groups.Set("local", value.DictOf("master.pub", show(own.Public())))
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	groups.Update(keys.Show(all, options.pattern, show))
	return c.printKeys(groups)
}

func (a *App) changeKeys(ctx context.Context, console *console, options *keyFlags, all []keys.Key) error {
	to := map[string]keys.Status{"accept": keys.Accepted, "reject": keys.Rejected}[options.action]
	chosen := slices.DeleteFunc(all, func(key keys.Key) bool {
		included := key.Status == keys.Pending || *options.include[key.Status] || options.includeAll && key.Status != keys.Denied
		return !options.matches(key.ID) || to != "" && (!included || key.Status == to)
	})
	done := strings.TrimSuffix(options.action, "e") + "ed"
	if len(chosen) == 0 {
		console.note("The key glob '%s' does not match any keys that can be %s.", options.pattern, done)
		return nil
	}
	console.note("The following keys are going to be %s:", done)
	if err := console.printKeys(keys.ByStatus(chosen)); err != nil {
		return err
	}
	if !options.yes {
		if agreed, err := a.confirm(ctx, to != ""); !agreed {
			return err
		}
	}
	var moved []keys.Key
	err := console.ask(ctx, func(service operator.Service) (err error) {
		moved, err = service.MoveKeys(ctx, chosen, to)
		return err
	})
	for _, key := range moved {
		console.note("Key for minion %s %s.", key.ID, done)
	}
	if err == nil && len(moved) < len(chosen) {
		err = fmt.Errorf("%d of the keys were not %s: they changed after they were listed, or another key has their id", len(chosen)-len(moved), done)
	}
	return err
}

// confirm asks whether to go on. An empty line means usual, and the end of the input is an error.
func (a *App) confirm(ctx context.Context, usual bool) (bool, error) {
	prompt := "Proceed? [N/y] "
	if usual {
		prompt = "Proceed? [n/Y] "
	}
	line, err := a.prompter().ask(ctx, prompt, false)
	if err != nil {
		return false, fmt.Errorf("%w; add -y to go on without asking", err)
	}
	answer := strings.ToLower(strings.TrimSpace(line))
	return strings.HasPrefix(answer, "y") || answer == "" && usual, nil
}
