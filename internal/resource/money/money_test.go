package money_test

import (
	"math"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/money"
)

func TestMoney(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Money")
}

type (
	spending = v1alpha1.Spending
	tokens   = money.Tokens
)

var (
	whole = &v1alpha1.Price{Input: "3", CachedInput: "0.30", CacheWrite: "3.75", Output: "15"}
	plain = &v1alpha1.Price{Input: "3", Output: "15"}
)

var _ = DescribeTable("An amount is shown exactly", func(written, shown string) {
	amount, err := money.Parse(written)
	Expect(err).NotTo(HaveOccurred())
	Expect(money.Format(amount)).To(Equal(shown))
},
	Entry(nil, "0", "$0.00"), Entry(nil, "2.5", "$2.50"), Entry(nil, "100", "$100.00"), Entry(nil, "007.03120", "$7.0312"),
	Entry(nil, "999999999.999999999999", "$999999999.999999999999"),
)

var _ = It("An amount that is not a plain decimal number is refused, and as a limit allows nothing", func() {
	for _, written := range []string{"", "$3", "1,5", "-1", "+1", "1e3", "1e400", "NaN", "Inf", ".5", "5.", " 1", "1\n", "0x10", "1_000", "500m", "３", "1000000000", "0.0000000000001"} {
		Expect(money.Parse(written)).Error().To(MatchError(money.ErrAmount), written)
		Expect(money.Limit(written).IsZero()).To(BeTrue(), written)
	}
})

var _ = DescribeTable("A turn's cost", func(used tokens, price *v1alpha1.Price, reported, cost string) {
	Expect(money.CostOf(used, price, reported)).To(Equal(cost))
},
	// 1000 × 3 + 7000 × 0.30 + 2000 × 3.75 + 500 × 15 = 20100
	Entry("prices each token once", tokens{Input: 10_000, Cached: 7000, CacheWrite: 2000, Output: 500}, whole, "", "0.0201"),
	Entry("takes cached tokens at the input price if there is no other", tokens{Input: 1000, Cached: 900}, plain, "", "0.003"),
	Entry("takes cache writes at a quarter more if there is no other price", tokens{Input: 1000, CacheWrite: 1000}, plain, "", "0.00375"),
	Entry("goes by the price before the provider", tokens{Input: 1000}, plain, "0.5", "0.003"),
	Entry("loses no digit", tokens{Input: 1}, &v1alpha1.Price{Input: "0.000000000001", Output: "0"}, "", "0.000000000000000001"),
	Entry("is 0 for a free model", tokens{Input: 5, Output: 5}, &v1alpha1.Price{Input: "0", Output: "0"}, "", "0"),
	Entry("is unknown with no price", tokens{Input: 5, Output: 5}, nil, "", ""),
	Entry("is unknown with no usage", tokens{}, whole, "", ""),
	Entry("is unknown if the parts exceed the whole", tokens{Input: 10, Cached: 8, CacheWrite: 8}, whole, "", ""),
	Entry("is unknown with a negative count", tokens{Input: 10, Output: -1}, whole, "", ""),
	Entry("is unknown if it is absurdly large", tokens{Input: math.MaxInt64}, &v1alpha1.Price{Input: "999999999", Output: "1"}, "", ""),
	Entry("may be reported with an exponent", tokens{}, nil, "1.25E-5", "0.0000125"),
	Entry("may be reported as 0", tokens{}, nil, "0", "0"),
	Entry("drops the noise of floating point", tokens{}, nil, "0.00030000000000000003", "0.0003"),
	Entry("ignores a negative reported cost", tokens{}, nil, "-0.1", ""),
	Entry("ignores a reported cost that is too large", tokens{}, nil, "1e400", ""),
)

var _ = DescribeTable("A model can be counted", func(name string, price *v1alpha1.Price, obstacle error) {
	err := money.Countable(money.Prices{"openai:listed": *plain}.Apply(v1alpha1.Model{Name: name, Price: price}))
	Expect([]error{err}).To(Equal([]error{obstacle}))
},
	Entry("by its own price", "openai:m", plain, nil),
	Entry("by the installation's", "openai:listed", nil, nil),
	Entry("by its provider's reports", "openrouter:m", nil, nil),
	Entry("not with none of them", "openai:listed-mini", nil, money.ErrNoPrice),
)

var _ = DescribeTable("A total of turns", func(costs []string, want spending, shown string) {
	var stored spending
	for _, cost := range costs {
		stored = money.Of(stored).Add(money.OfTurn(cost)).Spending()
	}
	Expect(stored).To(Equal(want))
	Expect(money.Of(stored).String()).To(Equal(shown))
},
	Entry("is absent before the first", nil, spending{}, "$0.00"),
	Entry("is exact", []string{"0.1", "0.2"}, spending{Cost: "0.3"}, "$0.30"),
	Entry("may be 0", []string{"0"}, spending{Cost: "0"}, "$0.00"),
	Entry("is not 0 when it is unknown", []string{"", ""}, spending{UnpricedTurns: 2}, "unknown"),
	Entry("stays partial", []string{"0.1", "", "0.2"}, spending{PartialCost: "0.3", UnpricedTurns: 1}, "at least $0.30"),
	Entry("takes a garbled cost as unknown", []string{"0.1", "NaN"}, spending{PartialCost: "0.1", UnpricedTurns: 1}, "at least $0.10"),
)

var _ = DescribeTable("A later reading of a total", func(stored, view, want spending) {
	Expect(money.Of(stored).Raise(money.Of(view)).Spending()).To(Equal(want))
},
	Entry("raises it by value", spending{Cost: "9"}, spending{Cost: "10"}, spending{Cost: "10"}),
	Entry("never lowers it", spending{Cost: "10"}, spending{Cost: "9"}, spending{Cost: "10"}),
	Entry("may be empty", spending{Cost: "10"}, spending{}, spending{Cost: "10"}),
	Entry("makes it partial", spending{Cost: "1"}, spending{PartialCost: "1", UnpricedTurns: 1}, spending{PartialCost: "1", UnpricedTurns: 1}),
	Entry("does not make a partial total exact", spending{PartialCost: "1", UnpricedTurns: 1}, spending{Cost: "1"}, spending{PartialCost: "1", UnpricedTurns: 1}),
	Entry("is not stored as it is written", spending{Cost: "1"}, spending{Cost: "\x1b[2J", UnpricedTurns: -1}, spending{PartialCost: "1"}),
)

var _ = It("Work for which a status records no spending has an unknown cost", func() {
	Expect(money.OfRun(v1alpha1.Usage{Turns: 3}).Spending()).To(Equal(spending{UnpricedTurns: 3}))
	Expect(money.OfBatch(v1alpha1.BatchUsage{InputTokens: 9}).Add(money.OfTurn("1")).Exact()).To(BeNil())
})

var _ = DescribeTable("A rounded total", func(spent v1alpha1.Spending, shown string) {
	Expect(money.Of(spent).Rounded().String()).To(Equal(shown))
},
	Entry(nil, v1alpha1.Spending{Cost: "0"}, "$0.00"),
	Entry(nil, v1alpha1.Spending{Cost: "0.027432"}, "$0.03"),
	Entry(nil, v1alpha1.Spending{Cost: "0.005355"}, "$0.0054"),
	Entry(nil, v1alpha1.Spending{Cost: "0.00999"}, "$0.01"),
	Entry(nil, v1alpha1.Spending{Cost: "0.00000123"}, "$0.0000012"),
	Entry(nil, v1alpha1.Spending{PartialCost: "0.005399"}, "at least $0.0053"),
)
