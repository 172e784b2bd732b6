package agent

import (
	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/model"
)

func (a *agent) signerFor(m v1alpha1.Model) (model.Signer, error) { return nil, nil }
