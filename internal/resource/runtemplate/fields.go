package runtemplate

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/placeholder"
	"gatehouse.dev/gatehouse/internal/text"
)

// grammar keeps a value from changing the structure of a name whose parts are divided by slashes.
type grammar struct {
	// foreign matches a character that a value must not hold. allowed lists the others, for errors.
	foreign *regexp.Regexp
	allowed string
	// fixed matches what must be written out before the first placeholder. unfixed is the error if it is not.
	fixed   *regexp.Regexp
	unfixed string
	// nested means that what is written before a placeholder bounds it, so only a value that starts a part may add parts.
	nested bool
	// folder means that the name may end with a slash.
	folder bool
}

var (
	urlGrammar = &grammar{
		foreign: regexp.MustCompile(`[^A-Za-z0-9._~/-]`), allowed: "ASCII letters, digits and . _ ~ - /", nested: true,
		fixed:   placeholder.WholeHost,
		unfixed: `would let a parameter choose the host; write out the host and the slash after it, as in "https://git.example.com/{{ params.repo }}"`,
	}
	modelGrammar = &grammar{
		foreign: regexp.MustCompile(`[^A-Za-z0-9._:/-]`), allowed: "ASCII letters, digits and . _ : - /",
		fixed:   placeholder.WholeProvider,
		unfixed: `would let a parameter choose the provider that is sent the key; write it out, as in "openai:{{ params.model }}"`,
	}
	notInName     = regexp.MustCompile(`[^\pL\pM\pN._+/-]`)
	refGrammar    = &grammar{foreign: notInName, allowed: "letters, digits and . _ + - /"}
	folderGrammar = &grammar{foreign: notInName, allowed: refGrammar.allowed, nested: true, folder: true}

	// openEscape matches text that a value could complete to an escape, such as %2e.
	openEscape = regexp.MustCompile(`%[[:xdigit:]]?$`)
)

// allowedFields are the only fields that may have a placeholder, so a field that the API gains is refused until it is listed.
// maxLength repeats the limit of an AgentRun's CRD, so that a request is refused before it is stored.
var allowedFields = []struct {
	path      *regexp.Regexp
	maxLength int
	grammar   *grammar
}{
	{regexp.MustCompile(`^run\.prompt$`), 524288, nil},
	{regexp.MustCompile(`^run\.instructions$`), 262144, nil},
	{regexp.MustCompile(`^run\.(deps|workspace\.files)\.`), maxRun, nil},
	{regexp.MustCompile(`^run\.toolbox\.env\[\d+\]\.value$`), 32768, nil},
	{regexp.MustCompile(`^run\.workspace\.git\.url$`), 2048, urlGrammar},
	{regexp.MustCompile(`^run\.workspace\.git\.ref$`), 512, refGrammar},
	{regexp.MustCompile(`^run\.outputs\.pullRequest\.(base|branch)$`), 255, refGrammar},
	{regexp.MustCompile(`^run\.outputs\.pullRequest\.labels\[\d+\]$`), 255, nil},
	{regexp.MustCompile(`^run\.outputs\.s3\.prefix$`), 512, folderGrammar},
	{regexp.MustCompile(`^run\.outputs\.paths\[\d+\]$`), 1024, folderGrammar},
	{regexp.MustCompile(`^run\.(model|fallbackModels\[\d+\])\.name$`), 512, modelGrammar},
	{regexp.MustCompile(`^runMetadata\.labels\.`), 63, nil},
	{regexp.MustCompile(`^runMetadata\.annotations\.`), 262144, nil},
}

// refusedFields only explain a refusal. The first match counts.
var refusedFields = []struct {
	path   *regexp.Regexp
	choice string
}{
	{regexp.MustCompile(`^run\.pod\.`), "where and how the pod runs"},
	{regexp.MustCompile(`^run\.outputSchema\.`), "the schema of the result"},
	{regexp.MustCompile(`[sS]ecret(Key)?Ref\.`), "a Secret"},
	{regexp.MustCompile(`^run\.policyRef\.`), "the policy"},
	{regexp.MustCompile(`^run\.toolbox\.image$`), "the image"},
	{regexp.MustCompile(`^run\.harness\.`), "the harness or its image"},
	{regexp.MustCompile(`\.(baseURL|apiURL|endpoint|bucket|region)$`), "where a credential is sent"},
	{regexp.MustCompile(`\.identity\.`), "whom the run signs in as"},
	{regexp.MustCompile(`\.headers\[`), "a header that is sent with the model's key"},
	{regexp.MustCompile(`^run\.workspace\.(volumes|configMaps)\[`), "which of the namespace's data the run reads"},
}

// blank is a field that may have placeholders, and has some.
type blank struct {
	// name is the field's path within the template's spec.
	name      string
	maxLength int
	// grammar is nil for free text.
	grammar *grammar
	// keys and texts are those of a placeholder.Field. fixed is what grammar.fixed has cut from the first text.
	keys, texts []string
	fixed       string
	// onGitea marks the URL of a repository that gets a pull request on Gitea. The last two parts of that URL are the owner
	// and the name, so a value that adds parts would replace an owner that is written before it.
	onGitea bool
}

// newBlank returns an error if a field must not have its placeholders. root is the path of the template's spec.
func newBlank(f placeholder.Field, run *v1alpha1.AgentRunSpec, root *field.Path) (blank, error) {
	path := strings.TrimPrefix(f.At.String(), root.String()+".")
	for _, allowed := range allowedFields {
		if allowed.path.MatchString(path) {
			b := blank{name: text.Line(path, 200), maxLength: allowed.maxLength, grammar: allowed.grammar, keys: f.Keys, texts: f.Texts}
			b.onGitea = b.grammar == urlGrammar && run.PullRequest() != nil && run.PullRequest().Forge == v1alpha1.ForgeGitea
			return b.withoutFixed()
		}
	}
	if path == "run.verify.command" {
		return blank{}, errors.New(`would have the shell read a parameter; put it in toolbox.env, and write "$NAME" here`)
	}
	for _, refused := range refusedFields {
		if refused.path.MatchString(path) {
			return blank{}, fmt.Errorf("would let a parameter choose %s; write it out, and make one template for each choice", refused.choice)
		}
	}
	return blank{}, errors.New("takes no placeholder, as it is a setting and not plain text; write it out, and make one template for each choice")
}

// withoutFixed checks the text around the placeholders, and sets aside the start that no value can change.
func (b blank) withoutFixed() (blank, error) {
	if b.grammar == nil {
		return b, nil
	}
	for _, before := range b.texts[:len(b.keys)] {
		if openEscape.MatchString(before) {
			return b, errors.New(`would let a parameter complete an escape such as %2e; remove the "%" before the placeholder`)
		}
	}
	if b.grammar.fixed == nil {
		return b, nil
	}
	if b.fixed = b.grammar.fixed.FindString(b.texts[0]); b.fixed == "" {
		return b, errors.New(b.grammar.unfixed)
	}
	b.texts = append([]string{b.texts[0][len(b.fixed):]}, b.texts[1:]...)
	return b, nil
}

// checkValue checks the value of the field's placeholder number i, by itself.
func (b blank) checkValue(i int, value string) error {
	g := b.grammar
	if g == nil || value == "" {
		return nil
	}
	first := i == 0 && b.texts[i] == ""
	startsPart := first || strings.HasSuffix(b.texts[i], "/")
	switch foreign := g.foreign.FindString(value); {
	case foreign != "":
		return fmt.Errorf("goes into %s, and so must not hold %+q; use only %s", b.name, foreign, g.allowed)
	case strings.ContainsAny(value[:1], "-+/"):
		return fmt.Errorf("goes into %s, and so must not start with %q; remove that", b.name, value[:1])
	case strings.Contains(value, ".."):
		return fmt.Errorf(`goes into %s, and so must not hold ".."; remove that`, b.name)
	case g.nested && !startsPart && strings.Contains(value, "/"):
		return fmt.Errorf(`is only a piece of one name in %s, and so must not hold "/"; remove that`, b.name)
	case b.onGitea && !first && strings.Contains(value, "/"):
		return fmt.Errorf(`is one name in %s, where a "/" would give the pull request to another owner; remove that`, b.name)
	}
	return nil
}

// check returns an error, and the parameter that causes it, if the field cannot take the values.
func (b blank) check(values map[string]string) (culprit string, err error) {
	length := utf8.RuneCountInString(b.fixed + b.texts[0])
	for i, key := range b.keys {
		length += utf8.RuneCountInString(values[key]) + utf8.RuneCountInString(b.texts[i+1])
		if culprit == "" || len(values[key]) > len(values[culprit]) {
			culprit = key
		}
	}
	if length > b.maxLength {
		return culprit, fmt.Errorf("gives %s %d characters, and at most %d are allowed; shorten it", b.name, length, b.maxLength)
	}
	if b.grammar == nil || length == 0 {
		return "", nil
	}
	whole, starts := b.texts[0], make([]int, len(b.keys))
	for i, key := range b.keys {
		if err := b.checkValue(i, values[key]); err != nil {
			return key, err
		}
		starts[i] = len(whole)
		whole += values[key] + b.texts[i+1]
	}
	// A value, even an empty one, can also form something together with its neighbours. So check each part that it touches.
	for i, key := range b.keys {
		from, to := strings.LastIndex(whole[:starts[i]], "/")+1, starts[i]+len(values[key])
		to += strings.Index(whole[to:]+"/", "/")
		touched := whole[from:to]
		if b.grammar.folder && to == len(whole) {
			if touched == "" {
				continue
			}
			touched = strings.TrimSuffix(touched, "/")
		}
		for part := range strings.SplitSeq(touched, "/") {
			if err := b.checkPart(part); err != nil {
				return key, err
			}
		}
	}
	return "", nil
}

func (b blank) checkPart(part string) error {
	if plain, err := url.PathUnescape(part); err == nil {
		part = plain
	}
	switch {
	case part == "", part == ".git" && b.grammar == urlGrammar:
		return fmt.Errorf(`would leave a part of %s empty; give it a value, with no "/" doubled or at its end`, b.name)
	case part == ".", strings.Contains(part, ".."), strings.ContainsAny(part[:1], "-+"):
		return fmt.Errorf(`would put %.64q in %s, where no part may be ".", hold "..", or start with "-" or "+"; give another value`, part, b.name)
	}
	return nil
}
