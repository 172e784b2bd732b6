package webhook

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

func checkIdentity(model v1alpha1.Model, at *field.Path) field.ErrorList { return nil }
