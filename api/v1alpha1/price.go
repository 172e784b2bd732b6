package v1alpha1

// Amounts of money are strings, since JSON's numbers are not exact.

// Price is what a model charges, in US dollars for a million tokens. Each is a decimal number in quotes, such as "0.75".
type Price struct {
	// input is the price of input tokens that are neither read from a cache nor written to one.
	// +required
	// +kubebuilder:validation:MaxLength=22
	// +kubebuilder:validation:Pattern=`^[0-9]{1,9}([.][0-9]{1,12})?$`
	Input string `json:"input"`

	// cachedInput is the price of input tokens that are read from the provider's cache. Defaults to input.
	// +optional
	// +kubebuilder:validation:MaxLength=22
	// +kubebuilder:validation:Pattern=`^[0-9]{1,9}([.][0-9]{1,12})?$`
	CachedInput string `json:"cachedInput,omitempty"`

	// cacheWrite is the whole price of input tokens that are written to that cache. Defaults to
	// 1.25 times input, as Anthropic and OpenAI charge.
	// +optional
	// +kubebuilder:validation:MaxLength=22
	// +kubebuilder:validation:Pattern=`^[0-9]{1,9}([.][0-9]{1,12})?$`
	CacheWrite string `json:"cacheWrite,omitempty"`

	// output is the price of the tokens that the model writes, its reasoning included.
	// +required
	// +kubebuilder:validation:MaxLength=22
	// +kubebuilder:validation:Pattern=`^[0-9]{1,9}([.][0-9]{1,12})?$`
	Output string `json:"output"`
}

// Spending is what the replies of models have cost.
type Spending struct {
	// cost is the exact total in US dollars, such as "0.0312". It is absent before the first turn, and
	// whenever a part of it is unknown.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Cost string `json:"cost,omitempty"`

	// partialCost takes the place of cost when only a part is known: some turns are unpriced, or a pod
	// was lost before it reported its last ones. The total is at least this.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	PartialCost string `json:"partialCost,omitempty"`

	// unpricedTurns counts the turns whose cost is unknown: the model had no price for their tokens, or
	// its server reported no usage.
	// +optional
	UnpricedTurns int64 `json:"unpricedTurns,omitempty"`
}
