package firewalld

import "testing"

func TestRichRulesAreComparedByWhatTheySay(t *testing.T) {
	const listed = `rule family="ipv4" source NOT address="192.0.2.1" destination address="192.0.2.2" log prefix="a b" level="info" accept`
	for written, same := range map[string]bool{
		`rule family=ipv4 destination address=192.0.2.2 source not address=192.0.2.1 log level=info prefix='a b' accept`: true,
		`rule family=ipv4 source not address=192.0.2.2 destination address=192.0.2.1 log level=info prefix='a b' accept`: false,
		`rule family=ipv4 source address=192.0.2.1 destination not address=192.0.2.2 log level=info prefix='a b' accept`: false,
	} {
		if got := words(written) == words(listed); got != same {
			t.Errorf("%s is the same: %v", written, got)
		}
	}
}
