package batch

import (
	"fmt"
	"regexp"

	"k8s.io/utils/cpuset"
)

// beyondMaxItems matches an index that no batch has. cpuset would expand a range of any size.
var beyondMaxItems = regexp.MustCompile(fmt.Sprintf(`\d{%d}`, len(fmt.Sprint(MaxItems-1))+1))

// Indexes is a set of items, by their indexes. A batch's status has it in the list format of Linux's CPU sets.
type Indexes map[int32]bool

// ParseIndexes reads what String writes.
func ParseIndexes(ranges string) (Indexes, error) {
	if beyondMaxItems.MatchString(ranges) {
		return nil, fmt.Errorf("%.32q names an item beyond the %d that a batch may have", ranges, MaxItems)
	}
	parsed, err := cpuset.Parse(ranges)
	if err != nil {
		return nil, fmt.Errorf("%.32q is not a list of ranges of items", ranges)
	}
	set := Indexes{}
	for _, i := range parsed.UnsortedList() {
		set[int32(i)] = true
	}
	return set, nil
}

// String returns the set as ranges, such as "0-41,43".
func (s Indexes) String() string {
	indexes := make([]int, 0, len(s))
	for i := range s {
		indexes = append(indexes, int(i))
	}
	return cpuset.New(indexes...).String()
}
