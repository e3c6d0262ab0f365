package iptables

import (
	"strings"
	"testing"

	"brine/internal/lang/value"
	"brine/internal/lang/yaml"
)

func TestBuildRule(t *testing.T) {
	for options, wanted := range map[string]string{
		"{jump: ACCEPT, match: state, connstate: 'NEW,RELATED', dport: 22, proto: tcp}": "-p|tcp|-m|state|--state|NEW,RELATED|--dport|22|--jump|ACCEPT",
		"{log-prefix: 'in: ', jump: LOG, source: '! 192.0.2.0/24', if: not lo}":         "!|-i|lo|!|--source|192.0.2.0/24|--jump|LOG|--log-prefix|in: ",
		`{comment: 'not "a"; $(b)', tcp-flags: 'SYN,ACK SYN', syn: ''}`:                 `-m|comment|--comment|not "a"; $(b)|--tcp-flags|SYN,ACK|SYN|--syn`,
		"{match: [recent], name_: ssh, set: null, match-set: 'bad src'}":                "-m|recent|--name|ssh|-m|set|--match-set|bad|src|--set",
		"{jump: SYNPROXY, sack-perm: '', mss: 1460, wscale: 7}":                         "--jump|SYNPROXY|--sack-perm|--mss|1460|--wscale|7",
		"{jump: DROP, match: tcpmss, mss: '! 536:65535'}":                               "-m|tcpmss|!|--mss|536:65535|--jump|DROP",
		"{jump: CT, zone-orig: 1}":                                                      "--jump|CT|--zone-orig|1",
	} {
		given, err := yaml.Load(options, nil)
		if err != nil {
			t.Fatal(err)
		}
		if rule, err := buildRule(given.(*value.Dict)); err != nil || strings.Join(rule, "|") != wanted {
			t.Errorf("%s gave %q, %v", options, rule, err)
		}
	}
}
