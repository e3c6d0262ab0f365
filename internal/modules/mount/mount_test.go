package mount

import (
	"strings"
	"testing"
)

func TestOnlyAKnownDifferenceCausesARemount(t *testing.T) {
	have := entry{options: "rw,nosuid,relatime,size=1048576k,mode=755"}
	for _, each := range []struct {
		options, want string
		newOptions    []string
	}{
		{options: "defaults,nofail,x-systemd.automount,size=1G,mode=0755,exec"},
		{options: "size=2G,ro,suid,nosuid", want: "ro,size=2G,suid"},
		{options: "mode=700,uid=0,nofail", newOptions: []string{"mode=700", "nofail"}, want: "mode=700"},
		{options: "password=hunter2", newOptions: []string{"password=hunter2"}, want: "password"},
	} {
		state := Mounted{Spec: Spec{Fstype: "tmpfs", Opts: strings.Split(each.options, ",")}}
		if got := strings.Join(state.lacking(have, each.newOptions), ","); got != each.want {
			t.Errorf("%s lacks %q, want %q", each.options, got, each.want)
		}
	}
}

func FuzzAnEntryReadsBack(f *testing.F) {
	f.Add(`LABEL=a\040b /mnt/c\040d/ ext4`)
	f.Fuzz(func(t *testing.T, line string) {
		if first, ok := parse(line); ok {
			if second, _ := parse(first.String()); second != first {
				t.Fatalf("%q became %q", first, second)
			}
		}
	})
}
