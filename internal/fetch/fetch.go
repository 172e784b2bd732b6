// Package fetch gets a URL and turns what it finds into text for a model.
package fetch

import (
	"context"
	"errors"
	"net/http"
)

// URL gets rawURL through transport.
func URL(context.Context, http.RoundTripper, string) (string, error) {
	return "", errors.ErrUnsupported
}
