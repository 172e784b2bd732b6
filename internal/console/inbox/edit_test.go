package inbox

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("keeps the exact text of a field that the person did not change", func() {
	e := editor{fields: []field{{name: "title", value: "New"}, {name: "description", value: "a\\u200eb\nc"}}}
	Expect(e.apply([]byte(`{"title": "Old", "description": "a\u200eb\r\nc"}`))).To(MatchJSON(`{"title": "New", "description": "a\u200eb\r\nc"}`))
})
