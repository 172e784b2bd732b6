package batch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

var (
	yamlLine      = regexp.MustCompile(`^line \d+: `)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	control       = regexp.MustCompile(`[^\P{Cc}\t\r\n\x{85}]`)
)

// parseYAML reads documents that are each a list of objects with at most keyLimit keys.
func parseYAML(content string, keyLimit int) (file File, err error) {
	decoder, lists := yaml.NewDecoder(strings.NewReader(content)), 0
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return File{}, notYAML(content, err)
		}
		list := cmp.Or(document.Content[0].Alias, document.Content[0])
		if list.Kind == yaml.ScalarNode && list.ShortTag() == "!!null" {
			continue
		}
		if list.Kind != yaml.SequenceNode {
			return File{}, fmt.Errorf(`line %d does not start a list; write each item like "- name: api", with nothing above the first`, list.Line)
		}
		if err := checkKeys(list, keyLimit); err != nil {
			return File{}, err
		}
		if err := file.addYAML(list); err != nil {
			return File{}, err
		}
		lists++
	}
	if lists == 0 {
		return File{}, errEmpty
	}
	return file, nil
}

func (f *File) addYAML(list *yaml.Node) error {
	// A string takes any scalar as it is written, so that a version such as 1.10 stays what it is.
	var items []v1alpha1.BatchItem
	err := list.Decode(&items)
	if mismatch, is := errors.AsType[*yaml.TypeError](err); is {
		return fmt.Errorf("%sit is not an object whose values are text; write an item like \"- name: api\", and quote a value that starts with [ or {",
			yamlLine.FindString(mismatch.Errors[0]))
	} else if err != nil {
		return fmt.Errorf("the list on line %d cannot be read: %s; write its values out, with no tags or aliases", list.Line, text.Line(err.Error(), 200))
	}
	for i, item := range items {
		line := list.Content[i].Line
		if item == nil {
			return fmt.Errorf("the item on line %d is empty; remove it", line)
		}
		if err := f.add(item, line); err != nil {
			return err
		}
	}
	return nil
}

// checkKeys refuses duplicate keys and too many keys. The library finds duplicates too, but takes quadratic time and reports
// every pair.
func checkKeys(node *yaml.Node, limit int) error {
	if node.Kind == yaml.MappingNode {
		if len(node.Content)/2 > limit {
			return fmt.Errorf("the item on line %d has more than %d keys; remove those that the template does not use", node.Line, limit)
		}
		seen := map[string]bool{}
		for i := 0; i < len(node.Content); i += 2 {
			key := node.Content[i]
			if seen[key.Value] {
				return fmt.Errorf(`line %d repeats the key %.64q; remove it, or start a new item with "- "`, key.Line, key.Value)
			}
			seen[key.Value] = true
		}
	}
	for _, child := range node.Content {
		if err := checkKeys(child, limit); err != nil {
			return err
		}
	}
	return nil
}

// notYAML explains a syntax error. The library gives no line for line 1, an unknown alias or a control character.
func notYAML(content string, err error) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if !yamlLine.MatchString(cause) {
		offset := 0
		if anchor := unknownAnchor.FindStringSubmatch(cause); anchor != nil {
			offset = max(strings.Index(content, "*"+anchor[1]), 0)
		} else if at := control.FindStringIndex(content); at != nil {
			offset = at[0]
		}
		cause = fmt.Sprintf("line %d: %s", text.LineAt(content, offset), cause)
	}
	return fmt.Errorf("%s; there or just below, indent with spaces, and quote a value that holds a colon or starts with a sign", text.Line(cause, 200))
}
