package cli

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"brine/internal/fleet/events"
	"brine/internal/job"
	"brine/internal/lang/bind"
	"brine/internal/lang/json"
)

// eventArguments are those of state.event, the one runner that prints as it goes.
type eventArguments struct {
	Pattern string       `salt:"tagmatch" default:"*"`
	Count   int          `salt:"count" default:"-1"`
	Quiet   bool         `salt:"quiet"`
	_       bind.Ignored `salt:"sock_dir"`
	Pretty  bool         `salt:"pretty"`
	_       bind.Ignored `salt:"node"`
}

func (c *console) printEvents(ctx context.Context, request job.Call) error {
	bound, err := bind.NewSpec(reflect.TypeFor[eventArguments]()).Bind(request.Args, request.Kwargs.Entries())
	if err != nil {
		return fmt.Errorf("state.event: %w", err)
	}
	given := bound.(*eventArguments)
	style := json.DumpOptions{ItemSeparator: ", ", KeySeparator: ": ", EnsureASCII: true, SortKeys: given.Pretty, ReprObjects: true}
	if given.Pretty {
		style.Indent, style.ItemSeparator = new(4), ","
	}
	enough := errors.New("enough events")
	err = c.client.Events(ctx, given.Pattern, func(event events.Event) error {
		text, err := json.Dump(event.Data, style)
		if err != nil { // Keys that have no order, which any minion can send, must not end the watch.
			unsorted := style
			unsorted.SortKeys = false
			text, err = json.Dump(event.Data, unsorted)
		}
		if err == nil && !given.Quiet {
			_, err = fmt.Fprintf(c.to, "%s\t%s\n", event.Tag, text)
		}
		if given.Count--; err == nil && given.Count == 0 {
			return enough
		}
		return err
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}
