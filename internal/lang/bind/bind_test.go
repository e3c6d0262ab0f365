package bind

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"brine/internal/lang/value"
)

type shared struct {
	Wait time.Duration `salt:"wait" default:"1.5"`
}

type sample struct {
	Name  string    `salt:"name,required,alias=path"`
	Count *int      `salt:"count"`
	Safe  bool      `salt:"safe" default:"true"`
	Tags  CommaList `salt:"tags"`
	shared
	_ Unsupported `salt:"acl owner"`
	_ Ignored     `salt:"quiet"`
}

func TestBind(t *testing.T) {
	spec := NewSpec(reflect.TypeFor[sample]())
	for _, test := range []struct {
		args     []value.Value
		keywords *value.Dict
		want     string
	}{
		{[]value.Value{80}, nil, "80 false true [] 1.5s"},
		{nil, value.DictOf("path", "x", "count", "0", "safe", nil, "tags", "a, b", "wait", nil, "quiet", 1, "acl", false), "x true false [a b] 1.5s"},
		{[]value.Value{"x"}, value.DictOf("name", "y"), `the argument "name" is given twice`},
		{nil, value.DictOf("naem", "x"), "unknown argument \"naem\"; did you mean \"name\"?\nthe argument \"name\" is required"},
		{[]value.Value{"x", "many"}, value.DictOf("owner", "root"), "\"count\" must be a whole number, not text\n\"owner\" is not supported by Brine"},
	} {
		bound, err := spec.Bind(test.args, test.keywords.Entries())
		got := fmt.Sprint(err)
		if args := bound.(*sample); err == nil {
			got = fmt.Sprint(args.Name, " ", args.Count != nil, args.Safe, args.Tags, args.Wait)
		}
		if got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestFalseLeavesOutAnOptionalText(t *testing.T) {
	type texts struct {
		Name     string `salt:"name,required"`
		Password string `salt:"password"`
		Value    string `salt:"value,literal"`
	}
	got, err := Into[texts](value.DictOf("name", false, "password", false, "value", false))
	if want := (texts{Name: "False", Value: "False"}); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestQuotedTextRefusesABoolean(t *testing.T) {
	type subject struct {
		Place string `salt:"place,quoted"`
	}
	for _, flag := range []bool{false, true} {
		if _, err := Into[subject](value.DictOf("place", flag)); err == nil || !strings.Contains(err.Error(), "in quotes") {
			t.Errorf("%v gave %v", flag, err)
		}
	}
	if got, err := Into[subject](value.DictOf("place", "ON")); got.Place != "ON" || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}
