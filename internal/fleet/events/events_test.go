package events

import (
	"errors"
	"testing"

	"brine/internal/lang/value"
)

func TestListenersGetTheirOwnCopiesInOrder(t *testing.T) {
	var hub Hub
	hub.Send("a/early", &value.Dict{})
	first, second := hub.Listen("a/*"), hub.Listen("*")
	hub.Send("b", value.DictOf("n", 1))
	hub.Send("a/x/y", value.DictOf("n", 2))
	got, _ := first.Next(t.Context())
	got.Data.Set("n", "changed")
	for want := 1; want <= 2; want++ {
		if event, _ := second.Next(t.Context()); event.Data.At("n") != want || got.Tag != "a/x/y" {
			t.Errorf("got %s and %v, want a/x/y and %d", got.Tag, event.Data.At("n"), want)
		}
	}
}

func TestSlowListenerIsToldWhereItMissedEvents(t *testing.T) {
	var hub Hub
	listener := hub.Listen("*")
	for _, tag := range []string{"kept", "missed"} {
		hub.Publish(tag, maxUnreadBytes, func() *value.Dict { return &value.Dict{} })
	}
	kept, _ := listener.Next(t.Context())
	_, err := listener.Next(t.Context())
	hub.Send("later", &value.Dict{})
	later, _ := listener.Next(t.Context())
	if kept.Tag != "kept" || !errors.Is(err, ErrBehind) || later.Tag != "later" {
		t.Errorf("got %q, %v and %q", kept.Tag, err, later.Tag)
	}
}
