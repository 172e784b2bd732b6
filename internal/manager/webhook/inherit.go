package webhook

import (
	"encoding/json"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// noModel is what a Go client sends for a model that is unset.
const noModel = `{"name":""}`

// fields is a JSON object. Its values stay as they were written, so that numbers keep their digits, and a false or an empty
// list counts as set.
type fields map[string]json.RawMessage

// inheritance names the fields that a follow-up takes over if it leaves them unset. One with a nil value is taken whole.
// Any other is an object, of which every key is inherited by itself.
type inheritance map[string]inheritance

var inheritedFields = inheritance{
	"model": nil, "fallbackModels": nil, "instructions": nil, "policyRef": nil, "verify": nil, "toolbox": nil, "pod": nil,
	"persistence": nil, "deps": nil, "outputSchema": nil, "parallelToolCalls": nil, "harness": nil,
	"workspace": {"git": {}, "files": {}, "binaryFiles": {}, "fileModes": {}},
	"outputs":   {"pullRequest": {}},
}

var inheritedLimits = inheritance{"limits": {}}

// inheritable returns an earlier run's spec without the files that a follow-up gives anew. A file that was text may now be
// binary, or the reverse, and no path may be both.
func inheritable(earlier *v1alpha1.AgentRunSpec, given *v1alpha1.Workspace) (theirs fields) {
	spec := earlier.DeepCopy()
	if spec.Workspace != nil && given != nil {
		for name := range given.Files {
			delete(spec.Workspace.BinaryFiles, name)
		}
		for name := range given.BinaryFiles {
			delete(spec.Workspace.Files, name)
		}
	}
	_ = json.Unmarshal(encode(spec), &theirs) // A struct encodes as an object.
	return theirs
}

// inherit fills in the named fields, and reports whether that changed anything.
func (f fields) inherit(from fields, names inheritance) (changed bool) {
	for name, below := range names {
		value, has := from[name]
		switch {
		case !has:
		case f[name] == nil, string(f[name]) == "null", name == "model" && string(f[name]) == noModel:
			f[name], changed = value, true
		case below != nil:
			own, theirs := f.object(name), from.object(name)
			all := inheritance{}
			for key := range theirs {
				all[key] = below[key]
			}
			if own != nil && own.inherit(theirs, all) {
				f[name], changed = encode(own), true
			}
		}
	}
	return changed
}

// object returns nil for a value that is no object. The schema refuses that, and names its field.
func (f fields) object(name string) (object fields) {
	_ = json.Unmarshal(f[name], &object)
	return object
}

// encode is for values that were decoded from JSON, and so always encode.
func encode(value any) json.RawMessage {
	raw, _ := json.Marshal(value)
	return raw
}
