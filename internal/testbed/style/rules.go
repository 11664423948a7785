//go:build ruleguard

// Package style holds the project's own rules for golangci-lint, which reads this file as data.
package style

import "github.com/quasilyte/go-ruleguard/dsl"

// foldedHeader allows only a declaration before the condition of an if or a switch.
func foldedHeader(m dsl.Matcher) {
	m.Match(
		`if $init; $_ { $*_ }`,
		`if $init; $_ { $*_ } else { $*_ }`,
		`if $init; $_ { $*_ } else if $*_ { $*_ }`,
		`switch $init; { $*_ }`,
		`switch $init; $_ { $*_ }`,
	).
		Where(!m["init"].Text.Matches(`^\w+(, \w+)* :=`)).
		At(m["init"]).
		Report("put this statement on a line of its own")
}

// positionalFields asks for the field names of a struct literal.
func positionalFields(m dsl.Matcher) {
	m.Match(`$T{$first, $_, $*_}`).
		Where(m["$$"].Type.Underlying().Is(`struct{$*_}`) && !m["first"].Node.Is(`KeyValueExpr`)).
		Report("name the fields of $T")
}
