package fetch

import (
	"strings"
	"testing"
)

func TestFindSum(t *testing.T) {
	first, wanted := strings.Repeat("a", 64), strings.Repeat("B", 40)
	for _, line := range []string{"%  app.tgz", "% *app.tgz", "%  ./dist/app.tgz\r", "app.tgz %", "SHA1 (app.tgz) = %"} {
		list := "\ufeff# sums\n" + first + "  other-app.tgz\n\n" + strings.Replace(line, "%", wanted, 1) + "\n"
		if sum, _ := FindSum(list, "", "", "app.tgz"); sum != (Sum{"sha1", strings.ToLower(wanted)}) {
			t.Errorf("%q gave %v", line, sum)
		}
		if sum, _ := FindSum(list, "", "absent"); sum != (Sum{"sha256", first}) {
			t.Errorf("an unlisted name gave %v", sum)
		}
	}
	if sum, found := FindSum("<html>not found</html>", "", "app.tgz"); found {
		t.Errorf("a page gave %v", sum)
	}
}
