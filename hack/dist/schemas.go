package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"
)

type schema = map[string]any

// definition is what a schema needs of a CustomResourceDefinition.
type definition struct {
	Spec struct {
		Group    string
		Names    struct{ Kind string }
		Versions []struct {
			Name   string
			Schema struct{ OpenAPIV3Schema schema }
		}
	}
}

// writeSchemas names the files as kubeconform expects them: GROUP/KIND_VERSION.json.
func writeSchemas(dir string, crds []string) error {
	for _, file := range crds {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		var crd definition
		if err := yaml.Unmarshal(content, &crd); err != nil {
			return fmt.Errorf("reading %s: %w", file, err)
		}
		group, kind := crd.Spec.Group, crd.Spec.Names.Kind
		if err := os.MkdirAll(filepath.Join(dir, group), 0o755); err != nil {
			return err
		}
		for _, version := range crd.Spec.Versions {
			encoded, err := json.MarshalIndent(kindSchema(version.Schema.OpenAPIV3Schema, group+"/"+version.Name, kind), "", "  ")
			if err != nil {
				return err
			}
			name := strings.ToLower(kind) + "_" + version.Name + ".json"
			if err := os.WriteFile(filepath.Join(dir, group, name), append(encoded, '\n'), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

func kindSchema(root schema, apiVersion, kind string) schema {
	translate(root)
	root["$schema"] = "http://json-schema.org/draft-07/schema#"
	required, _ := root["required"].([]any)
	root["required"] = append(required, "apiVersion", "kind")
	fields, _ := root["properties"].(schema)
	fields["apiVersion"], fields["kind"], fields["metadata"] = schema{"const": apiVersion}, schema{"const": kind}, schema{"type": "object"}
	return root
}

// translate turns OpenAPI into JSON Schema, in which a misspelt field is an error. The error also applies
// where a CRD preserves unknown fields beside declared ones, as the CRD does so only to let admission refuse them.
func translate(node schema) {
	if kind, typed := node["type"]; typed && node["nullable"] == true {
		node["type"] = []any{kind, "null"}
	}
	delete(node, "nullable")
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if node[exclusive] == true {
			node[exclusive] = node[bound]
		}
	}
	for _, key := range []string{"items", "additionalProperties"} {
		if child, ok := node[key].(schema); ok {
			translate(child)
		}
	}
	fields, _ := node["properties"].(schema)
	for _, field := range fields {
		if child, ok := field.(schema); ok {
			translate(child)
		}
	}
	if len(fields) > 0 {
		node["additionalProperties"] = false
	}
}
