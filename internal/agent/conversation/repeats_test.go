package conversation_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("A failing edit of code that sleeps is not taken for polling", func() {
	t := newTalk()
	for range 5 {
		t.turn(0, exchange{"edit_file", `{"path":"a","old_text":"time.sleep(1)"}`, "old_text was not found", true})
	}
	Expect(t.State().Repeat.Fatal).To(BeTrue())
})
