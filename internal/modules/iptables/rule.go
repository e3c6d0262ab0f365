package iptables

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"brine/internal/lang/value"
)

// These are the options of the targets in iptables-extensions(8) and xtables-addons(8), which must follow the jump.
const (
	// targetFamilies start such an option, as in log-prefix.
	targetFamilies = "log nflog ulog queue set to and or xor hmark led map zone"
	targetOptions  = "add-set del-set exist timeout checksum-fill clamp-mss-to-pmtu clustermac hashmode hash-init local-node total-nodes new " +
		"ctevents expevents helper notrack zone ctmask nfmask mask left-shift-mark right-shift-mark ecn-tcp-remove gateway oif label alarm " +
		"on-ip on-port persistent random random-fully nodst reject-with restore restore-mark save-mark selctx strip-options to tproxy-mark type " +
		"src-pfx dst-pfx ttl-set ttl-dec ttl-inc ttl hl-set hl-dec hl-inc rateest-name rateest-interval rateest-ewmalog wscale sack-perm timestamp ecn " +
		"addr delude honeypot prefix reset reuse shift static tarpit tname"
)

// ruleBuilder turns a state's options into arguments for iptables.
type ruleBuilder struct {
	options *value.Dict
	args    []string
	err     error
}

// negation splits off a leading `!` or `not `.
func negation(text string) (rest string, negated bool) {
	for _, prefix := range []string{"!", "not "} {
		if rest, negated = strings.CutPrefix(text, prefix); negated {
			return strings.TrimSpace(rest), true
		}
	}
	return text, false
}

// add adds an option. Its operand is split into words as a shell would, and a list's items are joined with commas.
func (b *ruleBuilder) add(flag string, given value.Value) {
	var items []string
	anyNegated := false
	for _, item := range value.OneOrMany(given) {
		text, negated := negation(value.Str(item))
		items = append(items, text)
		anyNegated = anyNegated || negated
	}
	if anyNegated {
		b.args = append(b.args, "!")
	}
	words, err := shellquote.Split(strings.Join(items, ","))
	if err != nil {
		b.err = fmt.Errorf("%s: %w", flag, err)
	}
	b.args = append(append(b.args, flag), words...)
}

// move adds an option, if it was given, after the match that it needs.
func (b *ruleBuilder) move(name, flag, match string) {
	if given, ok := b.options.Delete(name); ok {
		b.load(match)
		b.add(flag, given)
	}
}

func (b *ruleBuilder) load(match string) {
	for i := 1; i < len(b.args); i++ {
		if b.args[i-1] == "-m" && b.args[i] == match {
			return
		}
	}
	if match != "" {
		b.args = append(b.args, "-m", match)
	}
}

func (b *ruleBuilder) addMatches() {
	matches, _ := b.options.Delete("match")
	for _, item := range value.OneOrMany(matches) {
		for match := range strings.SplitSeq(value.Str(item), ",") {
			b.add("-m", match)
			if slices.Contains([]string{"recent", "pknock", "quota2"}, strings.TrimSpace(match)) {
				b.move("name_", "--name", "")
			}
		}
	}
	sets, _ := b.options.Delete("match-set")
	for _, set := range value.OneOrMany(sets) {
		b.args = append(b.args, "-m", "set")
		b.add("--match-set", set)
	}
}

func (b *ruleBuilder) followsJump(option string) bool {
	// The match tcpmss has an mss too.
	if option == "mss" {
		return !slices.Contains(b.args, "tcpmss")
	}
	family, _, compound := strings.Cut(option, "-")
	return compound && slices.Contains(strings.Fields(targetFamilies), family) || slices.Contains(strings.Fields(targetOptions), option)
}

func buildRule(options *value.Dict) ([]string, error) {
	b := &ruleBuilder{options: options.Copy()}
	if (options.Has("dports") || options.Has("sports")) && !options.Has("proto") && !options.Has("protocol") {
		return nil, errors.New("dports and sports need a protocol")
	}
	b.move("if", "-i", "")
	b.move("of", "-o", "")
	if options.At("match") != "policy" {
		b.move("proto", "-p", "")
	}
	b.move("protocol", "-p", "")
	b.addMatches()
	b.move("connstate", "--state", "state")
	b.move("dport", "--dport", "")
	b.move("sport", "--sport", "")
	b.move("dports", "--dports", "multiport")
	b.move("sports", "--sports", "multiport")
	if comment, ok := b.options.Delete("comment"); ok {
		b.load("comment")
		b.args = append(b.args, "--comment", value.Str(comment))
	}
	if value.Truthy(options.At("set")) {
		b.move("set", "--match-set", "")
	}
	var jump, afterJump []string
	for _, name := range b.options.Names() {
		switch given := b.options.At(name); {
		case name == "j" || name == "jump" || name == "target":
			jump = append([]string{"--jump"}, strings.Fields(value.Str(given))...)
		case b.followsJump(name):
			afterJump = append(append(afterJump, "--"+name), targetOperands(name, given)...)
		case len(name) == 1:
			b.add("-"+name, given)
		default:
			b.add("--"+name, given)
		}
	}
	return slices.Concat(b.args, jump, afterJump), b.err
}

// targetOperands keeps a text such as a log prefix whole.
func targetOperands(option string, given value.Value) []string {
	switch {
	case given == nil || given == "":
		return nil
	case option == "add-set" || option == "del-set" || option == "map-set":
		return strings.Fields(value.Str(given))
	}
	return []string{value.Str(given)}
}
