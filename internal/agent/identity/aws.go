package identity

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/provider"
)

const maxSessionName = 64

// awsRole assumes a role at the STS of the model's region, and signs with Signature Version 4.
type awsRole struct{ arn, session, service, region string }

func newAWS(id *v1alpha1.AWSIdentity, host, run string) awsRole {
	service, region, _ := provider.BedrockScope(host)
	return awsRole{arn: id.RoleARN, session: fmt.Sprintf("%.*s", maxSessionName, "gatehouse-"+run), service: service, region: region}
}

func (r awsRole) exchange(ctx context.Context, client *http.Client, token string) (credentials, error) {
	// The SDK does not retry, because model.Client does.
	server := sts.New(sts.Options{Region: r.region, HTTPClient: client, Retryer: aws.NopRetryer{}})
	keys, err := stscreds.NewWebIdentityRoleProvider(server, r.arn, webIdentityToken(token), func(o *stscreds.WebIdentityRoleOptions) {
		o.RoleSessionName = r.session
	}).Retrieve(ctx)
	if err != nil {
		return credentials{}, err
	}
	sign := func(req *http.Request, body []byte) error {
		return v4.NewSigner().SignHTTP(req.Context(), keys, req, fmt.Sprintf("%x", sha256.Sum256(body)), r.service, r.region, time.Now())
	}
	return credentials{sign: sign, secrets: []string{keys.SecretAccessKey, keys.SessionToken}, expires: keys.Expires}, nil
}

func (awsRole) advice(_, subject, audience string) string {
	return fmt.Sprintf("check roleARN, and that the role's trust policy allows the subject %s with the audience %s", subject, audience)
}

type webIdentityToken string

func (t webIdentityToken) GetIdentityToken() ([]byte, error) { return []byte(t), nil }
