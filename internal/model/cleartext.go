package model

import (
	"fmt"
	"net/http"
	"slices"

	"gatehouse.dev/gatehouse/internal/egress"
)

// refuseCleartext keeps a key from crossing the internet without TLS.
func (x *exchange) refuseCleartext(req *http.Request) error {
	hasSecret := slices.ContainsFunc(x.credentials.secrets, func(secret string) bool { return secret != "" })
	if req.URL.Scheme != "http" || !hasSecret {
		return nil
	}
	public, err := egress.IsPublic(req.Context(), x.resolver, req.URL.Hostname())
	if proxy, _ := http.ProxyFromEnvironment(req); err != nil && proxy == nil {
		return err
	}
	if public || err != nil { // a name that only the outbound proxy can resolve is taken to be public
		return &Error{Kind: BadRequest, Message: fmt.Sprintf("the key is not sent over plain HTTP to %s, which is a public host; "+
			"use https in baseURL, or name a Service of the cluster as NAME.NAMESPACE.svc", req.URL.Hostname())}
	}
	return nil
}
