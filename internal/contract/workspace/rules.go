package workspace

import "slices"

// Rules compute the access of any path. A policy with globs needs them in addition to regions, because only the toolbox
// knows what a glob matches, and only when a process starts.
type Rules struct {
	// Globs lists the globs in the two sets. Rules and regions differ only at and below the matches of these globs.
	Globs    []string `json:"globs"`
	Hidden   PathSet  `json:"hidden,omitzero"`
	Writable PathSet  `json:"writable,omitzero"`
}

// At returns the access of a clean path.
func (r *Rules) At(name string) Access {
	switch {
	case r.Hides(name):
		return Hidden
	case r.Writable.Has(name):
		return Writable
	}
	return ReadOnly
}

// Hides reports whether a clean path is hidden. Nil rules hide nothing.
func (r *Rules) Hides(name string) bool { return r != nil && r.Hidden.Has(name) }

// MayHide reports whether any path could be hidden.
func (r *Rules) MayHide() bool { return r != nil && !r.Hidden.is(false) }

// PathSet is the union of Places and Subsets or, if Inverted, the complement of that union. The zero PathSet is empty.
type PathSet struct {
	// Places are paths and globs. Each stands for everything at and below it, as in Covers.
	Places   []string  `json:"places,omitempty"`
	Subsets  []PathSet `json:"subsets,omitempty"`
	Inverted bool      `json:"inverted,omitempty"`
}

// AllIf returns the set of all paths if the condition holds, and otherwise the empty set.
func AllIf(condition bool) PathSet { return PathSet{Inverted: condition} }

// Has reports whether a clean path is in the set.
func (s PathSet) Has(name string) bool {
	listed := slices.ContainsFunc(s.Places, func(place string) bool { return Covers(place, name) }) ||
		slices.ContainsFunc(s.Subsets, func(subset PathSet) bool { return subset.Has(name) })
	return listed != s.Inverted
}

// Not returns the paths that are not in the set.
func (s PathSet) Not() PathSet {
	s.Inverted = !s.Inverted
	return s
}

// Or returns the union of two sets.
func (s PathSet) Or(other PathSet) PathSet {
	switch {
	case s.is(true), other.is(false):
		return s
	case s.is(false), other.is(true):
		return other
	}
	var union PathSet
	for _, part := range []PathSet{s, other} {
		if part.Inverted {
			union.Subsets = append(union.Subsets, part)
		} else {
			union.Places, union.Subsets = append(union.Places, part.Places...), append(union.Subsets, part.Subsets...)
		}
	}
	return union
}

// And returns the intersection of two sets.
func (s PathSet) And(other PathSet) PathSet { return s.Not().Or(other.Not()).Not() }

// is reports whether the set is AllIf(all).
func (s PathSet) is(all bool) bool { return len(s.Places)+len(s.Subsets) == 0 && s.Inverted == all }
