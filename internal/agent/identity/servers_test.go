package identity_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
)

const (
	role         = "arn:aws:iam::123456789012:role/agents"
	poolProvider = "projects/123/locations/global/workloadIdentityPools/clusters/providers/prod"
	cluster      = "projects/my-project/locations/us-east5/clusters/prod"
	email        = "agents@my-project.iam.gserviceaccount.com"
	tenant       = "11111111-1111-1111-1111-111111111111"
	clientID     = "22222222-2222-2222-2222-222222222222"

	googleScope = "https://www.googleapis.com/auth/cloud-platform"
)

func (c *clouds) serveAWS(mux *http.ServeMux) {
	assumeRole := func(w http.ResponseWriter, r *http.Request) {
		Expect(r.PostFormValue("Action")).To(Equal("AssumeRoleWithWebIdentity"))
		Expect(r.PostFormValue("RoleSessionName")).To(MatchRegexp(`^gatehouse-[\w+=,.@-]{1,54}$`))
		if !c.accepts(r.PostFormValue("WebIdentityToken"), "sts.amazonaws.com") || r.PostFormValue("RoleArn") != role {
			answer(w, http.StatusForbidden, awsError("AccessDenied", "Not authorized to perform sts:AssumeRoleWithWebIdentity"))
			return
		}
		session := c.issue(role)
		_, _ = fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>ASIATEST</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
			secretKeyOf(session), session, time.Now().Add(c.lifetime).UTC().Format(time.RFC3339))
	}
	mux.HandleFunc("POST sts.us-east-1.amazonaws.com/", assumeRole)
	mux.HandleFunc("POST sts.us-gov-west-1.amazonaws.com/", assumeRole)
	for host, scope := range map[string]string{
		"bedrock-mantle.us-east-1.api.aws":                          "us-east-1/bedrock-mantle",
		"bedrock-runtime-fips.us-gov-west-1.amazonaws.com":          "us-gov-west-1/bedrock",
		"vpce-0a1-b2c.bedrock-runtime.us-east-1.vpce.amazonaws.com": "us-east-1/bedrock",
	} {
		mux.HandleFunc("POST "+host+"/", func(w http.ResponseWriter, r *http.Request) {
			Expect(r.Header.Get("Authorization")).To(Equal(signatureV4(r, scope)))
			_, _ = io.WriteString(w, c.issued[r.Header.Get("X-Amz-Security-Token")])
		})
	}
}

func awsError(code, message string) string {
	return "<ErrorResponse><Error><Type>Sender</Type><Code>" + code + "</Code><Message>" + message + "</Message></Error></ErrorResponse>"
}

func secretKeyOf(session string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(session))) }

// signatureV4 works out, without the SDK, the Authorization header that a request must have.
func signatureV4(r *http.Request, regionAndService string) string {
	signed := regexp.MustCompile(`SignedHeaders=([^,]*)`).FindStringSubmatch(r.Header.Get("Authorization"))[1]
	names := strings.Split(signed, ";")
	Expect(names).To(ContainElements("host", "x-amz-date", "x-amz-security-token"))
	date := r.Header.Get("X-Amz-Date")
	Expect(time.Parse("20060102T150405Z", date)).To(BeTemporally("~", time.Now(), 5*time.Minute))

	headers := r.Header.Clone()
	headers.Set("Host", r.Host)
	canonical := []string{r.Method, strings.ReplaceAll(r.URL.EscapedPath(), ":", "%3A"), r.URL.RawQuery}
	for _, name := range names {
		canonical = append(canonical, name+":"+headers.Get(name))
	}
	canonical = append(canonical, "", signed, fmt.Sprintf("%x", sha256.Sum256(must(io.ReadAll(r.Body)))))

	scope := date[:8] + "/" + regionAndService + "/aws4_request"
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", date, scope, sha256.Sum256([]byte(strings.Join(canonical, "\n"))))
	key := []byte("AWS4" + secretKeyOf(r.Header.Get("X-Amz-Security-Token")))
	for _, part := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return fmt.Sprintf("AWS4-HMAC-SHA256 Credential=ASIATEST/%s, SignedHeaders=%s, Signature=%x", scope, signed, key)
}

func (c *clouds) serveGoogle(mux *http.ServeMux) {
	// Each pool is named in the request, and wants its own audience in the token.
	pools := map[string]string{
		"//iam.googleapis.com/" + poolProvider:                                                    "https://iam.googleapis.com/" + poolProvider,
		"identitynamespace:my-project.svc.id.goog:https://container.googleapis.com/v1/" + cluster: "my-project.svc.id.goog",
	}
	mux.HandleFunc("POST sts.googleapis.com/v1/token", func(w http.ResponseWriter, r *http.Request) {
		Expect(r.PostFormValue("grant_type")).To(Equal("urn:ietf:params:oauth:grant-type:token-exchange"))
		Expect(r.PostFormValue("subject_token_type")).To(Equal("urn:ietf:params:oauth:token-type:jwt"))
		Expect(r.PostFormValue("scope")).To(Equal(googleScope))
		Expect(pools).To(HaveKey(r.PostFormValue("audience")))
		if !c.accepts(r.PostFormValue("subject_token"), pools[r.PostFormValue("audience")]) {
			answer(w, http.StatusBadRequest, `{"error": "unauthorized_client", "error_description": "Rejected by the attribute condition."}`)
			return
		}
		answer(w, http.StatusOK, fmt.Sprintf(`{"access_token": %q, "token_type": "Bearer", "expires_in": %.0f}`, c.issue(subject), c.lifetime.Seconds()))
	})
	mux.HandleFunc("POST iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/{call}", func(w http.ResponseWriter, r *http.Request) {
		Expect(gjson.GetBytes(must(io.ReadAll(r.Body)), "scope.0").String()).To(Equal(googleScope))
		if c.bearerOf(r) != subject || r.PathValue("call") != email+":generateAccessToken" {
			answer(w, http.StatusForbidden, `{"error": {"code": 403, "status": "PERMISSION_DENIED", "message": "Denied to `+r.Header.Get("Authorization")+`"}}`)
			return
		}
		answer(w, http.StatusOK, fmt.Sprintf(`{"accessToken": %q, "expireTime": %q}`, c.issue(email), time.Now().Add(c.lifetime).Format(time.RFC3339)))
	})
	mux.HandleFunc("POST us-east5-aiplatform.googleapis.com/", c.serveBearer)
}

func (c *clouds) serveAzure(mux *http.ServeMux) {
	for _, host := range []string{"login.microsoftonline.com", "login.microsoftonline.us"} {
		authority := host + "/" + tenant
		mux.HandleFunc("GET "+authority+"/v2.0/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
			answer(w, http.StatusOK, fmt.Sprintf(`{"issuer": "https://%s/v2.0", "token_endpoint": "https://%[1]s/oauth2/v2.0/token",
				"authorization_endpoint": "https://%[1]s/oauth2/v2.0/authorize"}`, authority))
		})
		mux.HandleFunc("POST "+authority+"/oauth2/v2.0/token", func(w http.ResponseWriter, r *http.Request) {
			Expect(r.PostFormValue("grant_type")).To(Equal("client_credentials"))
			Expect(r.PostFormValue("client_assertion_type")).To(Equal("urn:ietf:params:oauth:client-assertion-type:jwt-bearer"))
			if !c.accepts(r.PostFormValue("client_assertion"), "api://AzureADTokenExchange") || r.PostFormValue("client_id") != clientID {
				answer(w, http.StatusUnauthorized, `{"error": "invalid_client", "error_description": "AADSTS700213: No matching record.\r\nTrace ID: 1"}`)
				return
			}
			scope := strings.Fields(r.PostFormValue("scope"))[0]
			answer(w, http.StatusOK, fmt.Sprintf(`{"access_token": %q, "token_type": "Bearer", "expires_in": %.0f}`, c.issue(scope), c.lifetime.Seconds()))
		})
	}
	for _, host := range []string{"r.openai.azure.com", "r.services.ai.azure.com", "r.openai.azure.us", "gateway.example.com"} {
		mux.HandleFunc("POST "+host+"/", c.serveBearer)
	}
}
