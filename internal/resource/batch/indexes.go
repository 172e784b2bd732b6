package batch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Indexes is a set of items.
type Indexes map[int32]bool

// ParseIndexes reads what String writes.
func ParseIndexes(ranges string) (Indexes, error) {
	set := Indexes{}
	for part := range strings.FieldsFuncSeq(ranges, func(r rune) bool { return r == ',' }) {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || first > last || last >= MaxItems {
			return nil, fmt.Errorf("%.32q is not a range of items", part)
		}
		for i := first; i <= last; i++ {
			set[int32(i)] = true
		}
	}
	return set, nil
}

// String returns the set as ranges, such as "0-41,43".
func (s Indexes) String() string {
	var firsts []int32
	for i := range s {
		if !s[i-1] {
			firsts = append(firsts, i)
		}
	}
	slices.Sort(firsts)
	var ranges []string
	for _, first := range firsts {
		last := first
		for s[last+1] {
			last++
		}
		if last == first {
			ranges = append(ranges, fmt.Sprint(first))
		} else {
			ranges = append(ranges, fmt.Sprintf("%d-%d", first, last))
		}
	}
	return strings.Join(ranges, ",")
}
