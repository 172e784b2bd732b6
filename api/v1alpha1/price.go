package v1alpha1

// Price is what a model charges, in US dollars for a million tokens.
type Price struct {
	// input is the price of input tokens.
	// +required
	Input string `json:"input"`
}
