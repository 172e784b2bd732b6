package gateway

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// reviewTTL is how long a valid token is cached. An agent still loses access as soon as its run ends or gets another
// pod, because each request is checked against the run's status.
const reviewTTL = 2 * time.Minute

const (
	podUIDKey  = "authentication.kubernetes.io/pod-uid"
	podNameKey = "authentication.kubernetes.io/pod-name"
)

// podIdentity is the pod that a token is bound to.
type podIdentity struct {
	namespace, name string
	uid             types.UID
}

type tokenCache struct {
	client client.Client
	good   *utilcache.Expiring
}

func newTokenCache(c client.Client) *tokenCache {
	return &tokenCache{client: c, good: utilcache.NewExpiring()}
}

func (t *tokenCache) review(ctx context.Context, token string) (podIdentity, error) {
	refusal := gatewayrpc.Errorf(http.StatusUnauthorized, "the token is not a pod's token for the audience %s", gatewayrpc.Audience)
	if token == "" {
		return podIdentity{}, refusal
	}
	key := sha256.Sum256([]byte(token))
	if pod, known := t.good.Get(key); known {
		return pod.(podIdentity), nil
	}

	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{gatewayrpc.Audience}}}
	if err := t.client.Create(ctx, review); err != nil {
		return podIdentity{}, fmt.Errorf("reviewing the token: %w", err)
	}
	status := review.Status
	account, isAccount := strings.CutPrefix(status.User.Username, "system:serviceaccount:")
	uids, names := status.User.Extra[podUIDKey], status.User.Extra[podNameKey]
	if !status.Authenticated || !isAccount || len(uids) != 1 || len(names) != 1 || !slices.Contains(status.Audiences, gatewayrpc.Audience) {
		return podIdentity{}, refusal
	}
	namespace, _, _ := strings.Cut(account, ":")
	pod := podIdentity{namespace: namespace, name: names[0], uid: types.UID(uids[0])}
	t.good.Set(key, pod, reviewTTL)
	return pod, nil
}
