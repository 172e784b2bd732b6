package batch_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
)

func source(key string) v1alpha1.ItemsSource {
	return v1alpha1.ItemsSource{ConfigMapKeyRef: v1alpha1.ConfigMapKeyReference{Key: key}}
}

// readFor reads a file for a template that uses the keys.
func readFor(from v1alpha1.ItemsSource, content string, keys ...string) (items, error) {
	GinkgoHelper()
	prompt := "Do"
	for _, key := range keys {
		prompt += " {{ item." + key + " }}"
	}
	template, faults := compile(fmt.Sprintf("spec: {prompt: %q}", prompt))
	Expect(faults).To(BeEmpty())
	file, err := template.Read([]byte(content), from)
	return file.Items, err
}

// utf16 encodes a string of Latin-1 characters as UTF-16LE, with a byte order mark.
func utf16(s string) string {
	encoded := []byte{0xff, 0xfe}
	for _, r := range s {
		encoded = append(encoded, byte(r), 0)
	}
	return string(encoded)
}

// numbered joins n texts, each with its number in place of %d.
func numbered(format string, n int) string {
	var all strings.Builder
	for i := range n {
		fmt.Fprintf(&all, format, i)
	}
	return all.String()
}

var _ = Describe("A file of items", func() {
	DescribeTable("is read", func(key, content string) {
		Expect(readFor(source(key), content, "name", "v")).To(Equal(items{{"name": "é", "v": "1.10"}, {"name": "a,b;c", "v": ""}}))
	},
		Entry("as JSON", "a.json", `[{"name": "é", "v": 1.10}, {"name": "a,b;c", "v": null}]`),
		Entry("as JSON Lines", "items", "{\"name\": \"é\", \"v\": 1.10}\r\n\n{\"Name\": \"a,b;c\", \"V\": \"\"}"),
		Entry("as YAML", "items", "# all\n- {name: é, v: 1.10}\n---\n- NAME: a,b;c\n  v:\n---\n"),
		Entry("as CSV", "items", "name,v\né,1.10\n\"a,b;c\",\n"),
		Entry("with a byte order mark, and empty rows and columns", "a.CSV", "\ufeff,,\r\n,name, v,\r\n,é,1.10,\r\n,,\r\n,\"a,b;c\",,\r\n"),
		Entry("with a named separator", "a.csv", "sep=:\nname:v\né:1.10\na,b;c:\n"),
		Entry("with bars", "a.csv", "name | v\né | 1.10\na,b;c |\n"),
		Entry("with a Macintosh's line ends", "a.csv", "name\tv\ré\t1.10\ra,b;c\t"),
		Entry("with a named separator that a spreadsheet has saved again", "a.csv", "\ufeffSEP=;;\r\nname;v\r\né;1.10\r\n\"a,b;c\";\r\n"),
		Entry("with empty cells left out", "a.csv", "name,v\r\né,1.10, \r\n\"a,b;c\"\r\n"),
		Entry("with an empty cell between tabs", "a.tsv", "v\t\tname\n1.10\t\té\n\t\t\"a,b;c\"\n"),
		Entry("in UTF-16", "a.txt", utf16("name\tv\né\t1.10\na,b;c\t\n")),
		Entry("with typed spaces", "a.csv", "v , name\n1.10 , é \n, \"a,b;c\" \n"),
		Entry("below a title, in another letter case", "a.csv", "Audit, by name, of May\n\nName;V\né;1.10\n\"a,b;c\";\n"),
		Entry("below a title with a stray quote", "a.csv", "\"Q3 audit\nname,v\né,1.10\n\"a,b;c\",\n"),
		Entry("below notes and an empty line", "a.csv", "By,me\nOn,Monday\n,\nname,v\né,1.10\n\"a,b;c\",\n"),
		Entry("in a Markdown fence", "a.csv", "```csv\nname,v\né,1.10\n\"a,b;c\",\n```\n"),
	)

	DescribeTable("keeps a value as it is written", func(key, content, name, value string) {
		Expect(readFor(source(key), content, name)).To(ConsistOf(HaveKeyWithValue(name, value)))
	},
		Entry(nil, "a.csv", "a,b\r\"1\n\"\"2\"\"\",3\r", "a", "1\n\"2\""),
		Entry(nil, "a.csv", "name;price, net\nx;1,5\n", "price, net", "1,5"),
		Entry(nil, "a.csv", "a,b\na 3\" bolt,a 4\" nut\n", "a", `a 3" bolt`),
		Entry(nil, "a.csv", "a,b\npay, \" a, b \"\n", "b", " a, b "),
		Entry(nil, "a.csv", "a\nx;y\n", "a", "x;y"),
		Entry(nil, "a.csv", "A,a\n1,2\n", "a", "2"),
		Entry(nil, "a.yaml", "- a: no", "a", "no"),
		Entry(nil, "a.yaml", "- a: 010", "a", "010"),
		Entry(nil, "a.yaml", "- <<: {a: 2026-01-02}", "a", "2026-01-02"),
		Entry(nil, "a.jsonl", "\ufeff{\"a\": 9007199254740993}", "a", "9007199254740993"),
	)

	DescribeTable("is read in the encoding that is named", func(encoding, content, value string) {
		from := source("a.csv")
		from.Encoding = encoding
		Expect(readFor(from, content, "a")).To(Equal(items{{"a": value}}))
	},
		Entry(nil, "windows-1252", "a\n\xe9", "é"),
		Entry(nil, "Windows-1251", "a\n\xcc\xe8\xf0", "Мир"),
		Entry("though a character holds the byte of a separator", "shift_jis", "a|\n\x83\x7c|", "ポ"),
		Entry("unless it has a byte order mark", "windows-1251", "\ufeffa\nМир", "Мир"),
	)

	It("is refused if it is not in the encoding that is named", func() {
		from := source("a.csv")
		from.Encoding = "shift_jis"
		Expect(readFor(from, "a\n\x83\n", "a")).Error().To(MatchError(ContainSubstring("line 2 is not shift_jis")))
	})

	DescribeTable("may say that there are no items", func(key, content string) {
		Expect(readFor(source(key), content, "a")).To(BeEmpty())
	},
		Entry(nil, "a.csv", "a,b\n"),
		Entry(nil, "a.json", "[ ]\n"),
		Entry(nil, "a.yaml", "[]"),
	)

	DescribeTable("is refused with the line and the cause", func(key, content, says string) {
		Expect(readFor(source(key), content, "repo")).Error().To(MatchError(ContainSubstring(says)))
	},
		Entry(nil, "a.jsonl", "", "empty from line 1"),
		Entry(nil, "a.csv", "\ufeff,,\r\n", "empty from line 1"),
		Entry(nil, "a.yaml", "# none\n---\n", "empty from line 1"),
		Entry(nil, "a.csv", "repo\r\na\r\n\xcc\xe8\xf0", "line 3 is not UTF-8; save the file as UTF-8"),
		Entry(nil, "a.json", "\ufeff[\n\"\xe9\"]", "line 2 is not UTF-8"),
		Entry(nil, "a.csv", "PK\x03\x04\x00", "line 1 is not text"),

		Entry(nil, "a.json", "[{},\n{\"a\": [1]}]", `line 2 has a list or an object under "a"`),
		Entry(nil, "a.json", "[{},\n{},\n]", "line 3 is not JSON"),
		Entry(nil, "a.jsonl", "{}\n\n{\"a\": \n", "line 3 is not JSON"),
		Entry(nil, "a.jsonl", "{}\nnull", "line 2 is not an object"),
		Entry(nil, "a.json", `[{"a": "1", "a": "2"}]`, `line 1 has a duplicate field "a"`),
		Entry(nil, "a.jsonl", "{\"repo\": 1}\n\n{\"rpo\": 2}", `item 1 on line 3 has no key "repo"`),

		Entry(nil, "a.yaml", "- a: b\n-\n", "line 2 is empty"),
		Entry(nil, "a.yaml", "- a: b\n- a: {b: c}", "line 2: it is not an object whose values are text"),
		Entry(nil, "a.yaml", "- a: b\n  a: c", `line 2 repeats the key "a"`),
		Entry(nil, "a.yaml", "\nitems:\n- a: b", "line 2 does not start a list"),
		Entry(nil, "a.yaml", "- a: b: c", "line 1: mapping values"),
		Entry(nil, "a.yaml", "- a: b\n- a: *go", "line 2: unknown anchor"),
		Entry(nil, "a.yaml", "- a: b\n- a: \x1b", "line 2: control characters"),

		Entry(nil, "a.csv", "Title\nrepo,repo\n1,2", "line 2 has two columns"),
		Entry(nil, "a.csv", "Repo,REPO\n1,2", `line 2 has both "REPO" and "Repo"`),
		Entry(nil, "a.csv", "repo\n\"1\n1\"\n1,2", "line 4 has a value in column 2, which has no heading"),
		Entry(nil, "a.csv", "repo\n\"1\n2\n", "line 2 opens a quote that is not closed"),
		Entry(nil, "a.csv", "\"repo,b\n1,2\n", "line 1 opens a quote that is not closed"),
		Entry(nil, "a.csv", "repo\n\"1\n\"2\"\n", "line 2 has a cell that goes on after its closing quote"),
		Entry(nil, "a.csv", "Title\nrepos;b\n1;2", `on line 2, has no "repo"; rename "repos"`),
		Entry(nil, "a.csv", "repo,b\n1,2\nRepo,B\n3,4", "lines 1 and 3 could both be the header"),
		Entry(nil, "a.csv", "api,1\npay,2\nrepo,b\nweb,3", "lines 1 and 2 look like items"),
		Entry(nil, "a.csv", "repo,size\n,MB\napi,3", "line 2 has no value that the template uses"),
		Entry(nil, "items", "| repo | size |\n|---|:--:|\n| api | 3 |", "line 2 has only dashes"),
		Entry(nil, "items", " repo | size\n------+------\n api  | 3\n(1 row)", "line 2 has only dashes"),
		Entry(nil, "a.csv", "repo,size\napi,3\nTotal,3", `line 3 starts with "Total"`),
		Entry(nil, "a.csv", "Name,repo\na,1\n\na,2", "item 0 on line 2 and item 1 on line 4 are both named"),

		Entry("with too many rows", "a.csv", "repo"+strings.Repeat("\nx", 100_000), "line 10002 has one item too many"),
		Entry("with too many objects", "a.jsonl", strings.Repeat("{}\n", 100_000), "line 10001 has one item too many"),
		Entry("with too many columns", "a.csv", "repo"+numbered(",c%d", 1000), "line 1 has more than 1000 columns"),
		Entry("with too many cells", "a.csv", "repo"+numbered(",c%d", 999)+strings.Repeat("\nx", 2000), "rows of 1000 columns"),
		Entry("with too many keys", "a.yaml", "- {"+numbered("k%d,", 1001)+"}", "line 1 has more than 1000 keys"),
		Entry("with too much text", "a.csv", "repo,"+strings.Repeat("k", 1<<19)+strings.Repeat("\nx", 100), "line 65 brings the keys and values to more than 32 MiB"),
	)
})

var _ = Describe("A batch's copy of its items", func() {
	It("gives back what was read, whatever the file was", func() {
		read := items{{"name": " é\r\n\x00"}, {}}
		packed, err := batch.Pack(read)
		Expect(err).To(Succeed())
		Expect(batch.Unpack(packed, source("a.csv"))).To(Equal(read))
	})

	It("is an error if it is missing", func() {
		Expect(batch.Unpack(nil, source("a.csv"))).Error().To(HaveOccurred())
	})

	DescribeTable("that 0.1.0 stored has the items that it had", func(key, content string, had items) {
		Expect(batch.Unpack(map[string][]byte{key: []byte(content)}, source(key))).To(Equal(had))
	},
		Entry("in Windows-1252", "a.csv", "a;b\r\n\xe9;\xcc\r\n", items{{"a": "é", "b": "Ì"}}),
		Entry("with spaces and capitals", "a.csv", "Name, b\napi, main \n", items{{"Name": "api", "b": " main "}}),
		Entry("with a title for a header", "a.csv", "Audit,May\nname,b\n", items{{"Audit": "name", "May": "b"}}),
		Entry("with bars as text", "a.csv", "a|b\n1|2\n", items{{"a|b": "1|2"}}),
		Entry("with a header twice", "a.csv", "a\na\n", items{{"a": "a"}}),
		Entry("under the key of today's copies", "items.json.gz", "[{\"a\": \"\xe9\"}]", items{{"a": "é"}}),
		Entry("from an empty file", "a.yaml", "", items(nil)),
	)
})
