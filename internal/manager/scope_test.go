package manager

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/manager/queue"
)

// Poll often, so that no spec waits long for a change of rights.
func init() { rightsInterval = 200 * time.Millisecond }

var _ = DescribeTable("A manager's scope is refused", func(scope Scope, words string) {
	Expect(scope.check(queue.Limits{Namespaces: map[string]int{"a": 1}})).To(MatchError(ContainSubstring(words)))
},
	Entry("with an empty name, which a cache takes for all", Scope{Namespaces: []string{"a", ""}}, "name one namespace"),
	Entry("with a list for a name", Scope{Namespaces: []string{"a,b"}}, "name one namespace"),
	Entry("for a secondary that serves all", Scope{Secondary: true}, "-serve-namespace"),
	Entry("beside a limit for another's namespace", Scope{Namespaces: []string{"b"}}, "does not serve"),
)
