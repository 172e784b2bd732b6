// Oidcprovider is an OpenID Connect provider for the end-to-end test of the console. It asks for no password: /auth signs in
// whoever the parameters "email" and "group" name. The token endpoint checks the client's secret and PKCE.
package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"
)

const keyID = "test"

type provider struct {
	issuer, secret string
	key            *ecdsa.PrivateKey
	// requests holds the query of each request to /auth, by its code.
	requests sync.Map
}

func main() {
	p := &provider{}
	flag.StringVar(&p.issuer, "issuer", "", "the provider's URL")
	flag.StringVar(&p.secret, "client-secret", "", "the secret of every client")
	tlsDir := flag.String("tls-dir", "/tls", "the directory with tls.crt and tls.key")
	flag.Parse()

	var err error
	if p.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		log.Fatal(err)
	}
	discovery := &oidctest.Server{
		Algorithms: []string{oidc.ES256}, PublicKeys: []oidctest.PublicKey{{PublicKey: p.key.Public(), KeyID: keyID, Algorithm: oidc.ES256}},
	}
	discovery.SetIssuer(p.issuer)
	mux := http.NewServeMux()
	mux.Handle("/", discovery)
	mux.HandleFunc("GET /auth", p.authorize)
	mux.HandleFunc("POST /token", p.token)
	log.Fatal(http.ListenAndServeTLS(":8443", *tlsDir+"/tls.crt", *tlsDir+"/tls.key", mux))
}

func (p *provider) authorize(w http.ResponseWriter, r *http.Request) {
	asked, code := r.URL.Query(), rand.Text()
	p.requests.Store(code, asked)
	http.Redirect(w, r, asked.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": {asked.Get("state")}}.Encode(), http.StatusSeeOther)
}

func (p *provider) token(w http.ResponseWriter, r *http.Request) {
	stored, _ := p.requests.LoadAndDelete(r.FormValue("code"))
	asked, found := stored.(url.Values)
	_, secret, _ := r.BasicAuth()
	if !found || secret != p.secret || oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != asked.Get("code_challenge") {
		http.Error(w, "wrong code, secret or verifier", http.StatusBadRequest)
		return
	}
	claims, _ := json.Marshal(map[string]any{ // These types always encode.
		"iss": p.issuer, "aud": asked.Get("client_id"), "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce"),
		"sub": asked.Get("email"), "email": asked.Get("email"), "email_verified": true, "groups": asked["group"],
	})
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]string{ // The client reports a broken answer.
		"token_type": "Bearer", "access_token": rand.Text(), "id_token": oidctest.SignIDToken(p.key, keyID, oidc.ES256, string(claims)),
	})
}
