package manager

import (
	"fmt"
	"slices"
	"strings"

	"brine/internal/lang/glob"
)

// Constraint is the conditions that a version must all meet. An empty one takes any version.
type Constraint []Condition

// Condition is one comparison. Version may hold wildcards if Operator is "==" or "!=".
type Condition struct{ Operator, Version string }

// ParseConstraint reads "1.2", "1.2*" or ">=1.2,<2".
func ParseConstraint(text string) (Constraint, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var constraint Constraint
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		version := strings.TrimLeft(part, "<>=!")
		operator := part[:len(part)-len(version)]
		if operator == "" || operator == "=" {
			operator = "=="
		}
		version = strings.TrimSpace(version)
		if version == "" || !slices.Contains([]string{"==", "!=", "<", "<=", ">", ">="}, operator) {
			return nil, fmt.Errorf("%q is not a version or a comparison such as >=1.2", text)
		}
		constraint = append(constraint, Condition{operator, version})
	}
	return constraint, nil
}

// Pinned returns the version, or wildcard, of a constraint that is one equality, and otherwise "".
func (c Constraint) Pinned() string {
	if len(c) == 1 && c[0].Operator == "==" {
		return c[0].Version
	}
	return ""
}

// Allows reports whether a version meets the constraint.
func (c Constraint) Allows(version string, compare func(a, b string) int) bool {
	return !slices.ContainsFunc(c, func(condition Condition) bool { return !condition.holds(version, compare) })
}

func (c Condition) holds(version string, compare func(a, b string) int) bool {
	order := compare(version, c.Version)
	if glob.IsPattern(c.Version) && (glob.Match(c.Version, version) || glob.Match(c.Version, WithoutEpoch(version))) {
		order = 0
	}
	switch c.Operator {
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	case ">=":
		return order >= 0
	case "!=":
		return order != 0
	}
	return order == 0
}

// WithoutEpoch returns what follows a version's colon, if it has one.
func WithoutEpoch(version string) string {
	return version[strings.IndexByte(version, ':')+1:]
}
