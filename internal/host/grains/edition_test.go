package grains

import (
	"testing"

	"brine/internal/lang/value"
)

func TestWindowsEdition(t *testing.T) {
	for _, each := range []struct {
		product string
		build   int
		want    string
	}{
		{"Windows 10 Pro", 19045, "Microsoft Windows 10 Pro, Windows-10, (10,)"},
		{"Windows 10 Enterprise", 22631, "Microsoft Windows 11 Enterprise, Windows-11, (11,)"},
		{"Windows Server 2012 R2 Standard", 9600, "Microsoft Windows Server 2012 R2 Standard, Windows-2012ServerR2, (2012, 2)"},
		{"Windows Server 2025 Datacenter", 26100, "Microsoft Windows Server 2025 Datacenter, Windows-2025Server, (2025, '')"},
		{"Windows Server Datacenter", 19042, "Microsoft Windows Server Datacenter, Windows-2019Server, (2019, '')"},
	} {
		grains := WindowsEdition(each.product, each.build)
		if got := value.Str(grains.At("osfullname")) + ", " + value.Str(grains.At("osfinger")) + ", " + value.Str(grains.At("osrelease_info")); got != each.want {
			t.Errorf("got %s, want %s", got, each.want)
		}
	}
}
