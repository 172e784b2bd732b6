package consolelab

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// writesPerTransaction keeps within etcd's limits of 128 writes and 1.5 MiB.
const writesPerTransaction = 100

// storeCopies writes objects straight to etcd, which takes a small part of the time that the API server needs to admit
// each and then its status. The objects must be copies of one that the API server has stored, with its managed fields.
func (l *Lab) storeCopies(ctx context.Context, resource string, objects []client.Object) error {
	kind, err := l.admin.GroupVersionKindFor(objects[0])
	if err != nil {
		return err
	}
	for some := range slices.Chunk(objects, writesPerTransaction) {
		var writes []any
		for _, object := range some {
			object.GetObjectKind().SetGroupVersionKind(kind)
			object.SetResourceVersion("")
			value, err := json.Marshal(object)
			if err != nil {
				return err
			}
			key := fmt.Appendf(nil, "/registry/%s/%s/%s/%s", v1alpha1.GroupVersion.Group, resource, object.GetNamespace(), object.GetName())
			writes = append(writes, map[string]any{"requestPut": map[string][]byte{"key": key, "value": value}})
		}
		if err := l.transact(ctx, writes); err != nil {
			return fmt.Errorf("storing %s: %w", resource, err)
		}
	}
	// The API server's cache is filled in order.
	last, cached := objects[len(objects)-1], &client.GetOptions{Raw: &metav1.GetOptions{ResourceVersion: "0"}}
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		err := l.admin.Get(ctx, client.ObjectKeyFromObject(last), last, cached)
		return err == nil, client.IgnoreNotFound(err)
	})
}

func (l *Lab) transact(ctx context.Context, writes []any) error {
	body, err := json.Marshal(map[string]any{"success": writes})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, l.env.ControlPlane.Etcd.URL.JoinPath("/v3/kv/txn").String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("etcd answered %s: %s", response.Status, answer)
	}
	return err
}

// rename makes a copy the object number i. The objects' ages are in another order than their names.
func rename(object client.Object, prefix string, i int) {
	object.SetNamespace(namespaceOf(i))
	object.SetName(fmt.Sprint(prefix, "-", i))
	object.SetUID(uuid.NewUUID())
	object.SetCreationTimestamp(metav1.NewTime(time.Now().Add(-time.Duration(i) * time.Minute)))
}
