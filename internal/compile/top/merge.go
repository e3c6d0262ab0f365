package top

import (
	"context"
	"slices"

	"brine/internal/config"
	"brine/internal/lang/value"
)

type stateSettings struct {
	Strategy   string   `salt:"top_file_merging_strategy" default:"merge"`
	DefaultTop string   `salt:"default_top" default:"base"`
	EnvOrder   []string `salt:"env_order"`
	TopEnv     string   `salt:"state_top_saltenv"`
}

// States returns the SLS files of a highstate. A saltenv limits it to that environment's own top file and section.
func (r Reader) States(ctx context.Context, saltenv string) ([]Pick, error) {
	settings, err := config.Section[stateSettings](r.Env.Config)
	if err != nil {
		return nil, err
	}
	homes, err := r.homes(ctx, saltenv, settings)
	if err != nil {
		return nil, err
	}
	byHome := map[string][]rule{}
	for _, home := range homes {
		if byHome[home], err = r.read(ctx, home); err != nil {
			return nil, err
		}
	}
	var rules []rule
	switch settings.Strategy {
	case "merge":
		// The base top file may speak for any environment; another speaks for its own, if base did not.
		rules = slices.Clone(byHome["base"])
		for _, home := range homes {
			if len(under(home, rules)) == 0 {
				rules = append(rules, under(home, byHome[home])...)
			}
		}
	case "same":
		for _, home := range homes {
			if len(byHome[home]) == 0 {
				rules = append(rules, under(home, byHome[settings.DefaultTop])...)
			}
			rules = append(rules, under(home, byHome[home])...)
		}
	case "merge_all":
		for _, home := range homes {
			rules = append(rules, byHome[home]...)
		}
	default:
		return nil, r.Env.Config.Errorf("top_file_merging_strategy", "the strategy must be merge, same or merge_all, not %q", settings.Strategy)
	}
	if saltenv != "" {
		rules = under(saltenv, rules)
	}
	return r.match(ctx, oneRulePerTarget(rules, settings.Strategy == "merge_all"))
}

func (r Reader) homes(ctx context.Context, saltenv string, settings stateSettings) ([]string, error) {
	switch {
	case saltenv != "":
		return []string{saltenv}, nil
	case settings.TopEnv != "":
		return []string{settings.TopEnv}, nil
	case len(settings.EnvOrder) > 0:
		return settings.EnvOrder, nil
	}
	return r.baseFirst(ctx)
}

func (r Reader) baseFirst(ctx context.Context) ([]string, error) {
	envs, err := r.Tree.Environments(ctx)
	others := slices.DeleteFunc(slices.Clone(envs), func(env string) bool { return env == "base" })
	return append([]string{"base"}, others...), err
}

// Pillar returns the SLS files of a pillar, from every environment's top file or from that of pillarenv alone.
func (r Reader) Pillar(ctx context.Context, pillarenv string) ([]Pick, error) {
	homes := []string{pillarenv}
	if pillarenv == "" {
		var err error
		if homes, err = r.baseFirst(ctx); err != nil {
			return nil, err
		}
	}
	var rules []rule
	for _, home := range homes {
		more, err := r.read(ctx, home)
		if err != nil {
			return nil, err
		}
		rules = append(rules, more...)
	}
	if pillarenv != "" {
		rules = under(pillarenv, rules)
	}
	rules = oneRulePerTarget(rules, false)
	slices.SortStableFunc(rules, func(a, b rule) int { return a.order - b.order })
	return r.match(ctx, rules)
}

func under(saltenv string, rules []rule) []rule {
	return slices.DeleteFunc(slices.Clone(rules), func(rule rule) bool { return rule.saltenv != saltenv })
}

// oneRulePerTarget lets a later rule for a target take the place of the earlier one, or with combine add to it.
func oneRulePerTarget(rules []rule, combine bool) []rule {
	var merged []rule
	places := map[[2]string]int{}
	for _, rule := range rules {
		key := [2]string{rule.saltenv, value.Str(rule.target)}
		place, seen := places[key]
		if !seen {
			places[key], merged = len(merged), append(merged, rule)
			continue
		}
		if earlier := merged[place]; combine {
			added := slices.DeleteFunc(slices.Clone(rule.picks), func(pick Pick) bool {
				return slices.ContainsFunc(earlier.picks, func(held Pick) bool { return held.SLS == pick.SLS })
			})
			rule.picks = slices.Concat(earlier.picks, added)
			if rule.kind == "" {
				rule.kind = earlier.kind
			}
		}
		merged[place] = rule
	}
	return merged
}
