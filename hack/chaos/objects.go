//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/hack/chaos/check"
	"gatehouse.dev/gatehouse/hack/chaos/schedule"
	"gatehouse.dev/gatehouse/hack/scriptedmodel/script"
)

const (
	namespaceManifest = `{apiVersion: v1, kind: Namespace, metadata: {name: NAMESPACE, labels: {pod-security.kubernetes.io/enforce: restricted}}}`
	serviceManifest   = `{apiVersion: v1, kind: Service, metadata: {name: witness, namespace: NAMESPACE}, spec: {ports: [{port: 8080}]}}`
	endpointManifest  = `
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: witness, namespace: NAMESPACE, labels: {kubernetes.io/service-name: witness}}
addressType: IPv4
endpoints: [{addresses: [%s]}]
ports: [{name: "", port: %d}]`
	policyManifest = `
apiVersion: gatehouse.dev/v1alpha1
kind: ToolPolicy
metadata: {name: %s, namespace: NAMESPACE}
spec:
  profile: coding
  approvals: {timeout: %s}
  network: {allow: [{host: witness.NAMESPACE.svc.cluster.local, ports: [8080]}]}
  gating:
    default: allow
    rules:
      - {tools: [run_command], when: 'args.command.contains("verdict=ask")', action: approve}
      - {tools: [run_command], when: 'args.command.contains("verdict=block")', action: block, message: ` + check.Blocked + `}`
)

// setupObjects returns the objects that the runs need, given the witness's port on the node.
func setupObjects(namespace string, port int) (objects []*unstructured.Unstructured, err error) {
	for _, manifest := range []string{
		namespaceManifest, serviceManifest, fmt.Sprintf(endpointManifest, nodeAddress, port),
		fmt.Sprintf(policyManifest, "long-timeout", "1h"), fmt.Sprintf(policyManifest, "short-timeout", "8s"),
	} {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, "NAMESPACE", namespace)), object); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func witnessURL(namespace string) string {
	return "http://witness." + namespace + ".svc.cluster.local:8080"
}

// arguments returns a call's arguments for run_command. The command reports to the witness, which is the call's effect.
func arguments(namespace, run string, call schedule.Call, edited bool) map[string]any {
	return map[string]any{
		"command":         fmt.Sprintf("curl -sS -d run=%s -d call=%s -d verdict=%s -d edited=%t %s/effects", run, call.ID, call.Verdict, edited, witnessURL(namespace)),
		"timeout_seconds": 600,
	}
}

func scriptOf(namespace string, run schedule.Run) script.Script {
	turns := make([]script.Turn, run.Turns+1)
	turns[run.Turns].Say = "done"
	for _, call := range run.Calls {
		turn := &turns[call.Turn-1]
		args := arguments(namespace, run.Name, call, false)
		if run.Publication != nil {
			args["command"] = fmt.Sprintf("echo %s >>%s && %s", call.ID, changedFile, args["command"])
		}
		turn.Calls = append(turn.Calls, script.Call{Tool: "run_command", Args: args})
	}
	return script.Script{Turns: turns}
}

func agentRun(namespace string, run schedule.Run) *v1alpha1.AgentRun {
	spec := v1alpha1.AgentRunSpec{
		Prompt:            "Do the work.",
		Model:             v1alpha1.Model{Name: run.Provider + ":" + run.Name, BaseURL: witnessURL(namespace) + "/v1"},
		PolicyRef:         &v1alpha1.PolicyReference{Name: "long-timeout"},
		ParallelToolCalls: run.Parallel,
	}
	if run.Harness {
		spec.Harness = &v1alpha1.Harness{Name: "claude-code", Image: "gatehouse.local/test-standin:dev"}
	}
	if run.ShortTimeout {
		spec.PolicyRef.Name = "short-timeout"
	}
	if run.Persistent {
		spec.Persistence = &v1alpha1.Persistence{
			Size: new(resource.MustParse("16Mi")), MaxRestarts: new(int32(100)), ParkAfter: &metav1.Duration{Duration: time.Hour},
		}
	}
	if run.Parks {
		spec.Persistence.ParkAfter.Duration = time.Second // some answers come sooner, and some just then
	}
	return &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: run.Name}, Spec: spec}
}
